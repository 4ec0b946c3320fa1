"""What an image's path says about it: its well, its day, and so on."""

import re
from collections.abc import Sequence

from orgatk.data.dataset import Image
from orgatk.errors import OrgatkError

Fields = dict[str, str]
STACK_AXES = "channel", "z"
SITE_FIELDS = "site", "field", "fov", "position", "pos", "tile", "s", "f", "scene", "scene_name"
"""The fields that tell one place in a well from another."""
_WELL = re.compile(r"(?<![A-Za-z0-9])(A[A-F]|[A-Z])[-_]?(0?[1-9]|[1-3]\d|4[0-8])(?![A-Z0-9])")
LAST_USUAL_ROW = "P"
"""Later rows exist only on plates of 1,536 wells, and T01 or Z03 is far likelier to be an axis."""


def fields_of(images: Sequence[Image], pattern: re.Pattern[str] | None) -> list[Fields]:
    """The pattern's named groups, and the scene and well that a file gives. All have the same keys.

    Where the pattern names nothing but axes, or there is none, a well is also taken from the paths,
    if every one plainly names just one. The axes of a stack that has been joined are no fields.
    """
    fields = [matched(image.name, pattern).groupdict("") if pattern else {} for image in images]
    if all(image.view.files for image in images):
        fields = [{key: v for key, v in own.items() if key not in STACK_AXES} for own in fields]
    only_axes = not pattern or pattern.groupindex.keys() <= {*STACK_AXES, "time"}
    in_paths = (only_axes and _wells([image.name for image in images])) or [""] * len(images)
    stated = {
        "well": [image.view.well or well for image, well in zip(images, in_paths, strict=True)],
        "scene": [str(image.view.choices().get("scene", "")) for image in images],
        "scene_name": [image.view.scene_name or "" for image in images],
    }
    for key, values in stated.items():
        for own, value in zip(fields, values, strict=True) if any(values) else ():
            own.setdefault(key, value)
    return fields


def matched(name: str, pattern: re.Pattern[str]) -> re.Match[str]:
    if not pattern.groupindex:
        raise OrgatkError(r"--pattern needs a named group, such as '(?P<well>[A-P]\d+)'.")
    if not (match := pattern.search(name)):
        raise OrgatkError(f"--pattern {pattern.pattern} does not match {name}.")
    return match


def _wells(names: Sequence[str]) -> list[str] | None:
    """Of the words that could be wells, the one that differs between the paths."""
    words = [list(dict.fromkeys(match.group() for match in _WELL.finditer(n))) for n in names]
    if len({len(each) for each in words}) != 1:
        words = [[word for word in each if _is_usual(word)] for each in words]
    if len({len(each) for each in words}) != 1:
        return None
    columns = [list(column) for column in zip(*words, strict=True) if any(map(_is_usual, column))]
    varying = [column for column in columns if len(set(column)) > 1]
    padded = [column for column in columns if all(word[-2].isdigit() for word in column)]
    likeliest = varying or (columns if len(columns) == 1 else padded)
    return likeliest[0] if len(likeliest) == 1 else None


def _is_usual(well: str) -> bool:
    return well[0] <= LAST_USUAL_ROW


def well_position(well: str) -> tuple[int, int] | None:
    """The row and column, from 0, on a plate of up to 1,536 wells."""
    match = re.fullmatch(r"(A?)([A-Z])[-_ ]?0*([1-9]\d?)", well.upper())
    if not match:
        return None
    row, column = 26 * len(match[1]) + ord(match[2]) - ord("A"), int(match[3]) - 1
    return (row, column) if row < 32 and column < 48 else None

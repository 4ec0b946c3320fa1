"""What an image's path says about it: its well, its day, and so on."""

import re
from collections.abc import Sequence

from orgatk.data.dataset import Image
from orgatk.errors import OrgatkError

Fields = dict[str, str]
_WELL = re.compile(r"(?<![A-Za-z0-9])(A[A-F]|[A-Z])(0[1-9]|[1-3]\d|4[0-8])(?![A-Z0-9])")


def fields_of(images: Sequence[Image], pattern: re.Pattern[str] | None) -> list[Fields]:
    """The pattern's named groups. With none, the well, if every path plainly names just one."""
    if pattern is None:
        wells = [{match.group() for match in _WELL.finditer(image.name)} for image in images]
        known = all(len(names) == 1 for names in wells)
        return [{"well": min(names)} if known else {} for names in wells]
    if not pattern.groupindex:
        raise OrgatkError(r"--pattern needs a named group, such as '(?P<well>[A-P]\d+)'.")
    fields = []
    for image in images:
        if not (match := pattern.search(image.name)):
            raise OrgatkError(f"--pattern {pattern.pattern} does not match {image.name}.")
        fields.append(match.groupdict(""))
    return fields


def well_position(well: str) -> tuple[int, int] | None:
    """The row and column, from 0, on a plate of up to 1,536 wells."""
    match = re.fullmatch(r"(A?)([A-Z])[-_ ]?0*([1-9]\d?)", well.upper())
    if not match:
        return None
    row, column = 26 * len(match[1]) + ord(match[2]) - ord("A"), int(match[3]) - 1
    return (row, column) if row < 32 and column < 48 else None

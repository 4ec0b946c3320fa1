"""A stack that was saved as one file for each plane or channel."""

import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from orgatk.curation.fields import STACK_AXES, matched
from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.view import WHOLE, View
from orgatk.errors import AmbiguousStackError, OrgatkError
from orgatk.sources.choosing import Chooser
from orgatk.sources.images import ImageSource
from orgatk.sources.stacks import listed

log = logging.getLogger(__name__)

_START = r"(?<![A-Za-z])"
USUAL_AXES = {
    "z": (
        *(_START + word + r"(?P<z>\d+)" for word in ("z", "Z", "(?i:z[-_ ])")),
        r"(?i:zstep|zslice|plane|slice)[-_ ]?(?P<z>\d+)",
        r"r\d+c\d+f\d+p(?P<z>\d+)",  # Opera and Operetta
    ),
    "channel": (_START + r"(?i:ch|channel)[-_ ]?(?P<channel>\d+)", r"f\d\dd(?P<channel>\d)"),
}
"""How microscopes number the files of one field."""
_GUID = re.compile(r"[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}", re.IGNORECASE)
"""MetaXpress ends each file's name with one of its own."""


def joined(dataset: Dataset, pattern: re.Pattern[str], asked: View = WHOLE) -> Dataset:
    """Images that differ only in the pattern's groups `z` and `channel` become one."""
    if not pattern.groupindex.keys() & STACK_AXES or any(i.view.files for i in dataset.images):
        return dataset
    channels, chooser = channels_of(dataset.images, pattern), Chooser(asked)
    channel = chooser.channel(channels) if len(channels) > 1 else 0
    if channel is None or channel >= len(channels):
        raise AmbiguousStackError(
            f"{dataset.name} has {len(channels)} channels. Give --channel N{listed(channels)}."
        )
    stacks = []
    for members in _fields(dataset.images, [pattern]):
        planes: dict[str, list[tuple[str, Image]]] = {name: [] for name in channels}
        for image in members:
            groups = matched(image.name, pattern).groupdict("")
            planes[groups.get("channel", "")].append((groups.get("z", ""), image))
        ordered = [
            [image for _, image in sorted(own, key=lambda plane: _by_value(plane[0]))]
            for own in planes.values()
        ]
        stacks.append(_stack(ordered, channel, chooser))
    if len(depths := {len(stack.view.files[channel]) for stack in stacks}) > 1:
        log.warning("The stacks have from %d to %d planes", min(depths), max(depths))
    return dataset.with_images(stacks)


def channels_of(images: Sequence[Image], pattern: re.Pattern[str]) -> list[str]:
    """What the group `channel` matches, in the order in which `--channel` counts."""
    names = {matched(image.name, pattern).groupdict("").get("channel", "") for image in images}
    return sorted(sorted(names), key=_by_value)


def unjoined_planes(images: Sequence[Image], pattern: re.Pattern[str] | None = None) -> str | None:
    """What to tell the user, if some of the images look like planes or channels of one field."""
    given = [pattern] if pattern and pattern.groupindex.keys() & STACK_AXES else []
    if any(len(field) > 1 for field in _fields(images, given)):
        varying = given
    else:
        varying = [each for axis in USUAL_AXES.values() for each in _numbering(images, axis)[:1]]
    members = next((field for field in _fields(images, varying) if len(field) > 1), None)
    if not members:
        return None
    first, second = sorted(image.name for image in members)[:2]
    # The groups that the user has already are kept, where one pattern can hold them all.
    choices = [[*varying, pattern], varying] if pattern and pattern not in varying else [varying]
    text = next(filter(None, (_as_one(each, first) for each in choices)), varying[0].pattern)
    return (
        f"{first} and {second} look like planes of one field, so their objects would be counted "
        f"more than once. Outline them as one image, with `orgatk predict --pattern '{text}'`."
    )


def _stack(planes: Sequence[Sequence[Image]], channel: int, chooser: Chooser) -> Image:
    """Named after the first plane of its channel. Without that channel it cannot be read."""
    own = planes[channel]
    first = (own or next(filter(None, planes)))[0]
    if not isinstance(first.pixels, ImageSource) or first.view.extracted:
        raise OrgatkError(f"{first.name} cannot be joined. Give the microscope's own files.")
    folder = posixpath.dirname(first.name) or "."
    view = replace(
        first.view,
        channel=channel if len(planes) > 1 else first.view.channel,
        plane=chooser.plane(True) if len(own) > 1 else first.view.plane,
        files=tuple(tuple(posixpath.relpath(i.name, folder) for i in each) for each in planes),
    )
    stack = replace(first, pixels=first.pixels.seen_as(view), view=view)
    return stack.without_labels(Status.UNLABELED if stack.height else Status.UNREADABLE)


def _fields(images: Iterable[Image], patterns: Sequence[re.Pattern[str]]) -> list[list[Image]]:
    """Grouped by their names, less what the patterns take for a plane or a channel."""
    fields = defaultdict(list)
    for image in images if patterns else ():
        letters = list(image.name)
        for match in filter(None, (pattern.search(image.name) for pattern in patterns)):
            for start, end in map(match.span, match.re.groupindex.keys() & STACK_AXES):
                letters[start:end] = [""] * (end - start)
        fields[_GUID.sub("", "".join(letters)), image.view.scene, image.view.time].append(image)
    return [each for each in fields.values() if len({image.name for image in each}) == len(each)]


def _numbering(images: Sequence[Image], spellings: Iterable[str]) -> list[re.Pattern[str]]:
    """Those of the spellings in whose number alone some of the names differ."""
    names = {image.name for image in images}
    # On a plate of 1,536 wells, Z03 is the well below Y03.
    is_a_row = any("Z" in name and name.replace("Z", "Y") in names for name in names)
    patterns = (re.compile(each) for each in spellings if not (is_a_row and "Z(" in each))
    return [p for p in patterns if any(len(field) > 1 for field in _fields(images, [p]))]


def _as_one(patterns: Sequence[re.Pattern[str]], name: str) -> str | None:
    """The plainest pattern whose groups find in the name just what theirs do, if there is one."""
    matches = sorted(filter(None, (each.search(name) for each in patterns)), key=re.Match.start)
    wanted = {group: match.span(group) for match in matches for group in match.re.groupindex}
    whole = ".*".join(match.re.pattern for match in matches)
    for text in whole.replace(_START, ""), whole:
        with suppress(re.error):  # Two of them may have a group of the same name.
            if (match := re.search(text, name)) and wanted == {g: match.span(g) for g in wanted}:
                return text
    return None


def _by_value(label: str) -> list[str | float]:
    """A key by which 10 comes after 9."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", label)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]

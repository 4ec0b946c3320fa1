"""Which images are summed together. Planes of one field, or its time points, never are."""

import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from orgatk.analysis.metadata import Metadata, Row
from orgatk.curation.fields import SITE_FIELDS
from orgatk.curation.series import series_of
from orgatk.data.dataset import Image
from orgatk.errors import OrgatkError
from orgatk.formats.layout import well_key
from orgatk.sources.joining import unjoined_planes

log = logging.getLogger(__name__)

TIME_FIELDS = "time", "frame", "timepoint", "tp", "t", "date", "week", "day", "d", "hour", "minute"
_TIME_IN_A_NAME = re.compile(
    r"""(?<![a-z]) (?: (?:timepoint|time|frame|week|day|tp)[-_ ]? | t | sk ) \d+
    | (?<![a-z\d]) (?: d\d+ | (?: \d+ \ ? (?:days?|d|hours?|hrs?|h|mins?|m) )+ ) (?![a-z\d])
    | (?<!\d) 20\d\d [-_.y]? [01]\d [-_.m]? [0-3]\d (?!\d)""",
    re.VERBOSE | re.IGNORECASE,
)
"""Such as t03, day6, d6, 48h, 02d04h30m and 2025-03-01."""
_RANDOM_ID = re.compile(r"[\da-f-]{32,}", re.IGNORECASE)


def grouping_keys(asked: Sequence[str], metadata: Metadata) -> list[str]:
    """Those asked for, and then whatever else keeps time points, or units of dose, apart."""
    known = {name.casefold(): name for name in ("category", *metadata.columns)}
    if unknown := [key for key in asked if key.casefold() not in known]:
        raise OrgatkError(
            f"--by {unknown[0]}: there is no such field, only {', '.join(known.values())}. Take it "
            f"from a --layout, or from the paths as with --pattern '(?P<{unknown[0]}>[^/]+)/'."
        )
    keys = list(dict.fromkeys(known[key.casefold()] for key in asked))
    rows = list(metadata.rows.values())
    for key in time_fields(metadata.columns):
        if _distinct(rows, [*keys, key]) > _distinct(rows, keys):
            log.info("Each %s has its own rows, since time points are not summed", key)
            keys.append(key)
    units = [unit for key, unit in (("dose", "unit"), ("time", "time_unit")) if key in keys]
    return keys + [unit for unit in units if unit in metadata.columns and unit not in keys]


def time_fields(columns: Iterable[str]) -> list[str]:
    """Those that tell the time, with `time` first."""
    names = {name.casefold().removesuffix("s"): name for name in columns}
    return [names[name] for name in TIME_FIELDS if name in names]


def groups_of(metadata: Metadata, keys: Sequence[str]) -> list[list[Image]]:
    """By their values of `keys`. Numbers rise, and names are in the order in which they come."""
    rows = metadata.rows
    groups = _split(rows, lambda image: tuple(rows[image][key] for key in keys))
    for images in groups.values():
        for site in _split(images, lambda image: _site(rows[image])).values():
            _require_different_places(site, metadata)
    columns = zip(*groups, strict=True)
    ranks = [{value: n for n, value in enumerate(dict.fromkeys(each))} for each in columns]

    def order(values: tuple[Any, ...]) -> list[tuple[bool, float]]:
        pairs = zip(values, ranks, strict=True)
        return [(v is None, v if isinstance(v, int | float) else rank[v]) for v, rank in pairs]

    return [groups[values] for values in sorted(groups, key=order)]


def has_replicates(keys: Sequence[str], metadata: Metadata) -> bool:
    return "well" in metadata.columns and {"well", "image"}.isdisjoint(keys)


def wells_of(images: Iterable[Image], metadata: Metadata) -> list[list[Image]]:
    """A well's name in another folder, or beside another field's value, is another plate's."""
    return list(_split(images, lambda image: _well(image, metadata)).values())


def first_images(metadata: Metadata) -> dict[Image, Image | None]:
    """For each image of a time-lapse, the same place at its plate's first time point."""
    firsts: dict[Image, Image | None] = {}
    rows, series = metadata.rows, series_of(metadata.dataset)
    starts = _split((each[0] for each in series.values()), lambda image: rows[image].get("plate"))
    for images in starts.values():
        earliest = min(images, key=lambda image: rows[image]["time"])
        times = [rows[i]["time"] for i in series[_series(earliest)][:2]]
        # Wells are imaged one after another, so their clocks differ a little.
        deadline = sum(times) / len(times)
        for image in images:
            is_late = rows[image]["time"] > deadline
            firsts |= dict.fromkeys(series[_series(image)], None if is_late else image)
    return firsts


def _series(image: Image) -> str:
    assert image.moment
    return image.moment.series


def _well(image: Image, metadata: Metadata) -> Hashable:
    row, name = metadata.rows[image], image.name
    groups = metadata.pattern.groupindex.keys() & row.keys() if metadata.pattern else set()
    others = sorted(groups - {"well", "plate", *SITE_FIELDS, *time_fields(groups)})
    folder = posixpath.dirname(_unnamed_part(name, metadata.pattern))
    return well_key(row["well"], row.get("plate", "")), folder, *(row[key] for key in others)


def _site(row: Row) -> Hashable:
    return tuple(row.get(key) for key in ("plate", "well", *SITE_FIELDS))


def _require_different_places(images: Sequence[Image], metadata: Metadata) -> None:
    if len(images) < 2:
        return
    if problem := unjoined_planes(images, metadata.pattern):
        raise OrgatkError(f"{problem} If they are different places, give --pattern a group `site`.")
    pictures: dict[Hashable, Image] = {}
    moments: dict[Hashable, tuple[Image, list[str]]] = {}
    for image in images:
        if pictures.setdefault((image.name, image.view.scene), image) is not image:
            raise OrgatkError(
                f"{image.name} is outlined in several channels or planes, so its objects would be "
                "counted more than once. Add channel or plane to --by."
            )
        well = metadata.rows[image].get("well")
        name = _RANDOM_ID.sub("", _unnamed_part(image.name, metadata.pattern))
        name = name.replace(well, "") if well else name
        stamps = _TIME_IN_A_NAME.findall(name)
        # With no well, D04 and D05 may be two wells that were not recognised.
        stamps = [each for each in stamps if well or not re.fullmatch(r"D\d+", each)]
        first, known = moments.setdefault(well or _TIME_IN_A_NAME.sub("", name), (image, stamps))
        if stamps != known:
            raise OrgatkError(
                f"{first.name} and {image.name} look like time points of one place, which must not "
                "be summed. Give --pattern a group `time` for the part that differs, or `site` or "
                "`plate` if they are different places."
            )


def _unnamed_part(name: str, pattern: re.Pattern[str] | None) -> str:
    """A path without what the pattern's groups have taken from it."""
    letters = list(name)
    if pattern and (match := pattern.search(name)):
        for start, end in map(match.span, pattern.groupindex):
            letters[start:end] = [""] * (end - start)
    return "".join(letters)


def _split(images: Iterable[Image], key: Callable[[Image], Any]) -> dict[Any, list[Image]]:
    groups = defaultdict(list)
    for image in images:
        groups[key(image)].append(image)
    return groups


def _distinct(rows: Sequence[Row], keys: Sequence[str]) -> int:
    return len({tuple(row.get(key) for key in keys) for row in rows})

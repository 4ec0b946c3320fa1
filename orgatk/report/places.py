"""Where and when each image was taken: its fields, its well, its plate map and its time."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from orgatk.curation.fields import LAST_USUAL_ROW, SITE_FIELDS, Fields, fields_of, well_position
from orgatk.data.dataset import Image
from orgatk.errors import first_few
from orgatk.formats.layout import Layout

log = logging.getLogger(__name__)

_WORD = re.compile(r"[^\W_]+")
_SITE = re.compile(r"(?<![a-z])(?:s|f|site|field|fld|fov|tile|pos)[-_ ]?\d+", re.IGNORECASE)
_DAY_OR_PLATE = re.compile(
    r"(?<![^\W_])(?:(?:(?i:day|week|time|plate|rep)[-_ ]?|[dtpT])\d+|\d+(?:d|h|hr|min))(?![^\W_])"
)


@dataclass(frozen=True)
class Place:
    fields: Fields = field(default_factory=dict)
    """What a reader can choose and group images by."""
    well: tuple[int, int] | None = None
    plate: str | None = None
    """Images share a plate map if they agree in this and in their time."""
    series: str | None = None
    time: float | None = None


def places_of(
    images: Sequence[Image], pattern: re.Pattern[str] | None, layout: Layout | None = None
) -> list[Place]:
    named = without_strays(images, pattern)
    if strays := [image.title for image in images if image not in named]:
        log.warning("These are named unlike the rest, and have no well: %s", first_few(strays))
    positions = _positions(named)
    plates = _plate_names({image: named[image] for image in positions})
    described = layout.join(list(named.values())) if layout else [{}] * len(named)
    fields = {
        image: _as_text(own | more) or {"folder": image.name.rpartition("/")[0]}
        for (image, own), more in zip(named.items(), described, strict=True)
    }
    return [
        Place(
            {k: v for k, v in fields.get(image, {}).items() if not (image.moment and k == "time")},
            positions.get(image),
            plates.get(image),
            **image.moment.record() if image.moment else {},
        )
        for image in images
    ]


def without_strays(images: Sequence[Image], pattern: re.Pattern[str] | None) -> dict[Image, Fields]:
    """The fields of those that are named as most are, so that an overview picture costs no well."""
    if pattern:
        images = [image for image in images if pattern.search(image.name)] or images
    shapes = [_WORD.sub("w", image.name) for image in images]
    [(usual, _)] = Counter(shapes).most_common(1)
    for chosen in (
        images,
        [image for image in images if fields_of([image], pattern)[0].get("well")],
        [image for image, shape in zip(images, shapes, strict=True) if shape == usual],
    ):
        if 2 * len(chosen) >= len(images) and "well" in (fields := fields_of(chosen, pattern))[0]:
            return dict(zip(chosen, fields, strict=True))
    return dict(zip(images, fields_of(images, pattern), strict=True))


def _positions(fields: dict[Image, Fields]) -> dict[Image, tuple[int, int]]:
    """On the plate. There are none if the wells are running numbers such as W0007."""
    positions = {i: at for i, own in fields.items() if (at := well_position(own.get("well", "")))}
    return (
        positions if any(fields[i]["well"][0].upper() <= LAST_USUAL_ROW for i in positions) else {}
    )


def _as_text(fields: dict) -> Fields:
    known = ((key, value) for key, value in fields.items() if value is not None)
    return {key: f"{value:g}" if isinstance(value, float) else value for key, value in known}


def _plate_names(fields: dict[Image, Fields]) -> dict[Image, str]:
    """From the fields, and then from whatever else in the paths tells two plates or days apart."""
    paths = [image.moment.series if image.moment else image.name for image in fields]
    parts = [path.partition(own["well"]) for path, own in zip(paths, fields.values(), strict=True)]
    rests = [f"{before} {after}" for before, _, after in parts]
    names = [_stated_name(image, own) for image, own in fields.items()]
    folders = [before.rpartition("/")[0] for before, _, _ in parts]
    for words in folders, [" ".join(_DAY_OR_PLATE.findall(rest)) for rest in rests]:
        if len(set(longer := _joined(names, words))) > len(set(names)):
            names = longer

    spots = [_spot(image, own) for image, own in fields.items()]
    return dict(zip(fields, _told_apart(names, spots, rests), strict=True))


def _stated_name(image: Image, fields: Fields) -> str:
    left_out = {"well", *SITE_FIELDS, *(["time"] if image.moment else [])}
    return " · ".join(f"{key} {value}" for key, value in fields.items() if key not in left_out)


def _spot(image: Image, fields: Fields) -> tuple[object, ...]:
    """A plate has one image of each."""
    sites = [value for key, value in fields.items() if key in SITE_FIELDS]
    time = image.moment.time if image.moment else None
    return well_position(fields["well"]), time, *sites, *_SITE.findall(image.name)


def _told_apart(names: list[str], spots: Sequence[object], paths: Sequence[str]) -> list[str]:
    """With the words, such as `before` and `after`, that part two images of one spot."""
    words = [_WORD.findall(path) for path in paths]
    count = max(map(len, words), default=0)
    columns = [[" ".join(each[n : n + 1]) for each in words] for n in range(count)]
    for column in sorted(columns, key=lambda column: len(set(column))):
        longer = _joined(names, column)
        # A clock or a serial number would give every image a plate of its own.
        is_serial = len(set(column)) > max(len(column) / 2, *Counter(spots).values())
        before, after = (len(set(zip(each, spots, strict=True))) for each in (names, longer))
        if after > before and not is_serial:
            names = longer
    return names


def _joined(names: Sequence[str], words: Sequence[str]) -> list[str]:
    return [" · ".join(filter(None, pair)) for pair in zip(names, words, strict=True)]

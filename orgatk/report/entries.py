"""What a page's script is told about each image.

A summary is read when the page opens, for counts and charts. Details are read only when the image
is shown.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from orgatk.analysis.measurements import measurements_of
from orgatk.analysis.scale import Scale
from orgatk.data.dataset import Image, Instance
from orgatk.data.mask import Mask
from orgatk.geometry.outlines import traced
from orgatk.imaging.palette import hex_colour
from orgatk.report.review import Review, Thresholds

Entry = dict[str, Any]


def summary_of(review: Review, thresholds: Thresholds, scale: Scale) -> Entry:
    image, judgement = review.image, review.judgement
    finds = [_find(instance, thresholds) for instance in image.objects]
    truths = None
    if judgement:
        for find in finds:
            find["false"] = _switches(judgement.false[find["id"]])
        truths = [{"id": i.id, "missed": _switches(flags)} for i, flags in judgement.missed.items()]
    return {
        "name": _name(image),
        "size": [image.width, image.height],
        "pixelArea": scale.pixel_area(image),
        "status": "counted" if image.is_outlined else image.status.value,
        "unexplained": image.unexplained if image.is_unexplained else None,
        "doubt": round(review.doubt, 4),
        "finds": finds,
        "truths": truths,
    }


def details_of(review: Review, pixels: np.ndarray | None, scale: Scale) -> Entry:
    """The finds' outlines and then the truths', in the summary's order, and `measure`'s numbers."""
    image, counted = review.image, review.counted
    drawn = [*image.objects, *(review.judgement.missed if review.judgement else ())]
    columns = measurements_of(counted, pixels, scale.pixel_size(image))
    rows = zip(*(map(_cell, column.tolist()) for column in columns.values()), strict=True)
    return {
        "paths": [_path([instance.mask]) for instance in drawn],
        "boxes": [list(map(int, instance.mask.box)) for instance in drawn],
        "ignored": _path([instance.mask for instance in image.instances if instance.ignored]),
        "columns": list(columns),
        "numbers": {find.id: row for find, row in zip(counted.objects, rows, strict=True)},
    }


def _name(image: Image) -> str:
    choices = image.view.choices()
    if name := image.view.well or image.view.scene_name:
        choices["scene"] = f"{choices.get('scene', 0)} ({name})"
    return image.name + "".join(f", {key} {value}" for key, value in choices.items())


def _find(instance: Instance, thresholds: Thresholds) -> Entry:
    entry = {
        "id": instance.id,
        "category": instance.category,
        "score": _cell(instance.score),
        "lastLevel": thresholds.last_level(instance),
        "pixels": instance.mask.area,
        "parent": instance.parent,
    }
    if track := instance.track:
        entry |= {"track": track.id, "colour": hex_colour(track.id)}
        entry |= {"mended": track.mended or None, "events": track.events or None}
    return {key: value for key, value in entry.items() if value is not None}


def _switches(flags: np.ndarray) -> list[int]:
    """The levels at which a flag goes on, off, on again, and so on."""
    return np.flatnonzero(np.diff(flags, prepend=False)).tolist()


def _path(masks: Sequence[Mask]) -> str:
    """For SVG, in steps from one corner to the next, which take few characters."""
    steps = (np.diff(ring, axis=0, prepend=0) for mask in masks for ring in traced(mask))
    return "".join(
        "M{} {}l0 0 {}z".format(*ring[0], " ".join(map(str, ring[1:].ravel().tolist())))
        for ring in steps
    ).replace(" -", "-")


def _cell(value: Any) -> Any:
    """With as many digits as a table has."""
    if isinstance(value, float):
        return float(f"{value:.8g}") if math.isfinite(value) else None
    return value

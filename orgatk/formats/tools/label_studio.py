"""Label Studio's own JSON: a list of tasks, each with an image and what was drawn on it."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from orgatk import limits
from orgatk.data.mask import Mask
from orgatk.formats.foreign import short_names
from orgatk.formats.tools.sheet import ALL_FORMATS, IGNORE, Outline, Sheet, Size
from orgatk.geometry.label_images import connected_parts
from orgatk.geometry.outlines import filled, ring_of

AREAS = {"polygonlabels", "brushlabels", "ellipselabels", "rectanglelabels"}
TAGS = {"choices", "textarea", "rating"}
BRUSH_PICTURE = re.compile(r"task-\d+-annotation-\d+-by-")
"""How it names exported brush masks, which do not say what image they are of."""
OPAQUE = 128


def recognises(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and "data" in first and "annotations" in first


def read(path: Path, tasks: list[dict[str, Any]]) -> Iterator[Sheet]:
    """Of several annotations of a task, the last that was not skipped counts."""
    for task in tasks:
        done = [each for each in task["annotations"] if not each.get("was_cancelled")]
        if not done:
            continue
        address = task["data"].get("image") or next(iter(task["data"].values()))
        name, uploaded = short_names(address)
        shapes = [result for result in done[-1]["result"] if result.get("type") in AREAS]
        left_out = Counter(boxes=sum(shape["type"] == "rectanglelabels" for shape in shapes))
        left_out["other marks"] = sum(
            r.get("type") not in (*AREAS, *TAGS) for r in done[-1]["result"]
        )
        size = next(((int(s["original_height"]), int(s["original_width"])) for s in shapes), None)
        # Each sheet is named after its image, as if it had a file of its own.
        place = path.with_name(f"{name}.json")
        draw = partial(_outlines, shapes)
        yield Sheet(place, draw, size, uploaded, turns=ALL_FORMATS, left_out=left_out)


def _outlines(shapes: list[dict[str, Any]], size: Size) -> Iterator[Outline]:
    percent = np.array(size[::-1]) / 100
    for shape in shapes:
        kind, value = shape["type"], shape["value"]
        name = next(iter(value.get(kind) or ()), None)
        if kind == "brushlabels":
            yield from (
                Outline(mask, name) for mask in connected_parts(_painted(value["rle"], size))
            )
        elif kind == "polygonlabels":
            yield Outline(filled([ring_of(value["points"]) * percent], *size), name)
        else:
            yield _figure(kind, value, percent, size, name)


def _figure(kind: str, value: Any, percent: np.ndarray, size: Size, name: str | None) -> Outline:
    """An ellipse turns about its centre, and a box about its corner. A box outlines nothing."""
    angle = np.radians(value.get("rotation") or 0)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    if is_box := kind == "rectanglelabels":
        points = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (value["width"], value["height"])
    else:
        steps = np.radians(np.arange(360))
        points = np.column_stack([np.cos(steps), np.sin(steps)]) * (
            value["radiusX"],
            value["radiusY"],
        )
    mask: Mask = filled(
        [ring_of((points * percent) @ turn + percent * (value["x"], value["y"]))], *size
    )
    return Outline(mask, IGNORE if is_box else name)


def _painted(rle: list[int], size: Size) -> np.ndarray:
    """Its own run-length code, of an RGBA picture. The runs' fields are not aligned to bytes."""
    bits, position = "".join(f"{byte:08b}" for byte in bytes(rle)), 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        return int(bits[position - count : position], 2)

    total, value_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if total != 4 * np.prod(limits.require_size(*size)):
        raise ValueError("a brush mask is not the size of its image")
    values, done = np.zeros(total, np.uint8), 0
    while done < total:
        repeats = take(1)
        length = take(length_bits[take(2)]) + 1
        run = take(value_bits) if repeats else [take(value_bits) for _ in range(length)]
        values[done : done + length] = run
        done += length
    return values[3::4].reshape(size) >= OPAQUE

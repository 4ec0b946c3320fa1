"""GeoJSON as QuPath writes it: features in the pixels of the whole image."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from orgatk.data.mask import Mask, boxes_of
from orgatk.formats import collector, json_file
from orgatk.formats.categories import means_ignore
from orgatk.formats.tools.sheet import IGNORE, Draft, Outline, Sheet, Size, whole_number
from orgatk.geometry.outlines import edge_polygons_of_each, filled_each
from orgatk.geometry.overlap import meeting_boxes
from orgatk.imaging.palette import colour

SUFFIX = ".geojson"
QUPATH_IGNORE, IGNORE_COLOUR = "Ignore*", (180, 180, 180)
DETECTIONS = "detection", "cell", "PathDetectionObject", "PathCellObject"
Polygon = list[np.ndarray]
"""Its outer ring, and then its holes."""


class Shape(NamedTuple):
    """What is kept of a feature. One that is not an area has no polygons."""

    kind: str
    polygons: list[Polygon]
    category: str | None
    id: int | None
    plane: int | None
    is_detection: bool


def load(path: Path) -> Any:
    """Each feature shrinks as it is parsed, since lists of vertices take ten times the memory."""

    def shrunk(entry: dict[str, Any]) -> Any:
        if entry.get("type") == "Feature":
            with suppress(Exception):  # `read` meets the fault again, and names the file.
                return _shape(entry)
        return entry

    return json_file.loads(json_file.read_bytes(path), str(path), shrunk)


def recognises(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    kind = first.get("type") if isinstance(first, dict) else None
    return isinstance(first, Shape) or kind in ("Feature", "FeatureCollection")


def read(path: Path, document: Any) -> Sheet:
    top: dict[str, Any] = {"features": document if isinstance(document, list) else [document]}
    if isinstance(document, dict):
        top |= document
    shapes = [each if isinstance(each, Shape) else _shape(each) for each in top["features"]]
    left_out = Counter("points" if "Point" in s.kind else "lines" for s in shapes if not s.polygons)
    draw = partial(_outlines, [shape for shape in shapes if shape.polygons], left_out)
    return Sheet(path, draw, stamp=top.get("exported"), left_out=left_out)


@collector.paused()
def write(draft: Draft) -> bytes:
    classes = {name: {"name": name, "color": colour(n)} for n, name in enumerate(draft.categories)}
    ignored = {"name": QUPATH_IGNORE, "color": IGNORE_COLOUR}
    traced = edge_polygons_of_each([outline.mask for outline in draft.outlines])
    # One feature at a time, for the same reason as in `load`.
    text, encode = io.BytesIO(), msgspec.json.Encoder().encode
    text.write(b'{"type":"FeatureCollection","features":[')
    for index, (outline, polygons) in enumerate(zip(draft.outlines, traced, strict=True)):
        classification = ignored if outline.crowd else classes[outline.label]
        text.write(b"," * (index > 0) + encode(_feature(polygons, outline.id, classification)))
    text.write(b'],"exported":%b}\n' % encode(draft.stamp))
    return text.getvalue()


def _shape(feature: dict[str, Any]) -> Shape:
    geometry, properties = feature["geometry"] or {"type": "Point"}, feature.get("properties") or {}
    plane = geometry.get("plane", {})
    # Each version of QuPath says in another place that an object is a detection.
    role = properties.get("objectType") or properties.get("object_type") or feature.get("id")
    return Shape(
        geometry["type"],
        [list(map(_ring, polygon)) for polygon in _polygons(geometry)],
        _category(properties.get("classification")),
        whole_number(properties.get("name")),
        max(int(plane.get("z", 0)), int(plane.get("t", 0)), 0) or None,
        role in DETECTIONS,
    )


def _polygons(geometry: dict[str, Any]) -> Iterator[list[Any]]:
    if geometry["type"] == "Polygon":
        yield geometry["coordinates"]
    elif geometry["type"] == "MultiPolygon":
        yield from geometry["coordinates"]
    for part in geometry.get("geometries", ()):
        yield from _polygons(part)


def _ring(points: list[Any]) -> np.ndarray:
    """A point may have a third number, its height."""
    if set(map(len, points)) != {2}:
        points = [(x, y) for x, y, *_ in points]
    return np.fromiter(chain.from_iterable(points), float, 2 * len(points)).reshape(-1, 2)


def _category(classification: Any) -> str | None:
    if isinstance(classification, dict):
        classification = classification.get("name") or ": ".join(classification.get("names", ()))
    return IGNORE if classification == QUPATH_IGNORE else str(classification or "") or None


@collector.paused()
def _outlines(shapes: list[Shape], left_out: Counter[str], size: Size) -> list[Outline]:
    parts = iter(filled_each([polygon for shape in shapes for polygon in shape.polygons], *size))
    outlines = [
        Outline(Mask.union(list(islice(parts, len(s.polygons)))), s.category, s.id, plane=s.plane)
        for s in shapes
    ]
    regions = _parent_regions(outlines, [shape.is_detection for shape in shapes])
    left_out["parent regions"] += len(regions)
    return [outline for index, outline in enumerate(outlines) if index not in regions]


def _parent_regions(outlines: list[Outline], detected: list[bool]) -> set[int]:
    """The annotations in which detections were made."""
    drawn = [n for n, o in enumerate(outlines) if not (detected[n] or means_ignore(o.category))]
    # QuPath ends the classes that are not to be measured with a star.
    regions = {n for n in drawn if outlines[n].label.endswith("*")}
    if drawn and any(detected):
        boxes = boxes_of([outline.mask for outline in compress(outlines, detected)])
        centres = (boxes[:, :2] + boxes[:, 2:]) // 2
        around = boxes_of([outlines[n].mask for n in drawn])
        rows, columns = meeting_boxes(around, np.hstack([centres, centres + 1]))
        inside = (centres[columns] - around[rows, :2]).tolist()
        for index, (x, y) in zip(np.take(drawn, rows).tolist(), inside, strict=True):
            if outlines[index].mask.pixels[y, x]:
                regions.add(index)
    return regions


def _feature(polygons: list[Polygon], number: int | None, classification: object) -> dict[str, Any]:
    rings = [[ring.tolist() for ring in polygon] for polygon in polygons]
    for ring in chain.from_iterable(rings):
        ring.append(ring[0])
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": rings}
    if len(rings) == 1:
        geometry = {"type": "Polygon", "coordinates": rings[0]}
    properties = {"objectType": "annotation", "name": str(number), "classification": classification}
    return {"type": "Feature", "geometry": geometry, "properties": properties}

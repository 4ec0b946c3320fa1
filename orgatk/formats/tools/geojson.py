"""GeoJSON as QuPath writes it: features in the pixels of the whole image."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from orgatk.data.mask import Mask
from orgatk.formats import json_file
from orgatk.formats.categories import means_ignore
from orgatk.formats.tools.sheet import IGNORE, Draft, Outline, Sheet, Size, whole_number
from orgatk.geometry.outlines import edge_polygons, filled, ring_of
from orgatk.imaging.palette import colour

QUPATH_IGNORE, IGNORE_COLOUR = "Ignore*", (180, 180, 180)
DETECTIONS = "detection", "cell", "PathDetectionObject", "PathCellObject"
Area = tuple[dict[str, Any], list[Any]]
"""A feature beside its polygons."""


def recognises(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and first.get("type") in ("Feature", "FeatureCollection")


def read(path: Path, document: Any) -> Sheet:
    top: dict[str, Any] = {"features": document} if isinstance(document, list) else document
    areas, left_out = [], Counter[str]()
    for feature in top.get("features", [top]):
        geometry = feature["geometry"] or {"type": "Point"}
        if polygons := list(_polygons(geometry)):
            areas.append((feature, polygons))
        else:
            left_out["points" if "Point" in geometry["type"] else "lines"] += 1
    return Sheet(
        path, partial(_outlines, areas, left_out), stamp=top.get("exported"), left_out=left_out
    )


def write(draft: Draft) -> bytes:
    features = [_feature(outline, draft.categories) for outline in draft.outlines]
    document = {"type": "FeatureCollection", "features": features, "exported": draft.stamp}
    return json_file.dumps(document)


def _polygons(geometry: dict[str, Any]) -> Iterator[list[Any]]:
    if geometry["type"] == "Polygon":
        yield geometry["coordinates"]
    elif geometry["type"] == "MultiPolygon":
        yield from geometry["coordinates"]
    for part in geometry.get("geometries", ()):
        yield from _polygons(part)


def _outlines(areas: list[Area], left_out: Counter[str], size: Size) -> list[Outline]:
    """Without the regions in which detections were made."""
    outlines = list(_drawn(areas, size))
    detected = [_is_detection(feature) for feature, _ in areas]
    centres = np.array([o.mask.centre for o in compress(outlines, detected)], int).reshape(-1, 2)

    def is_region(outline: Outline) -> bool:
        if means_ignore(outline.category):
            return False
        points = centres - (outline.mask.x, outline.mask.y)
        x, y = points[((points >= 0) & (points < outline.mask.shape[::-1])).all(1)].T
        # QuPath ends the classes that are not to be measured with a star.
        return outline.label.endswith("*") or bool(outline.mask.pixels[y, x].any())

    kept = [o for o, found in zip(outlines, detected, strict=True) if found or not is_region(o)]
    left_out["parent regions"] += len(outlines) - len(kept)
    return kept


def _is_detection(feature: dict[str, Any]) -> bool:
    """Each version of QuPath says so in another place."""
    properties = feature.get("properties") or {}
    kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
    return kind in DETECTIONS


def _drawn(areas: list[Area], size: Size) -> Iterator[Outline]:
    for feature, polygons in areas:
        properties = feature.get("properties") or {}
        parts = [
            filled([ring_of([point[:2] for point in ring]) for ring in polygon], *size)
            for polygon in polygons
        ]
        plane = feature["geometry"].get("plane", {})
        yield Outline(
            Mask.union(parts),
            _category(properties.get("classification")),
            whole_number(properties.get("name")),
            plane=max(int(plane.get("z", 0)), int(plane.get("t", 0)), 0) or None,
        )


def _category(classification: Any) -> str | None:
    if isinstance(classification, dict):
        classification = classification.get("name") or ": ".join(classification.get("names", ()))
    return IGNORE if classification == QUPATH_IGNORE else str(classification or "") or None


def _feature(outline: Outline, categories: Sequence[str]) -> dict[str, Any]:
    polygons = [
        [[*ring.tolist(), ring[0].tolist()] for ring in polygon]
        for polygon in edge_polygons(outline.mask)
    ]
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
    if len(polygons) == 1:
        geometry = {"type": "Polygon", "coordinates": polygons[0]}
    classification: dict[str, Any] = {"name": QUPATH_IGNORE, "color": IGNORE_COLOUR}
    if not outline.crowd:
        classification = {"name": outline.label, "color": colour(categories.index(outline.label))}
    properties = {"objectType": "annotation", "name": str(outline.id)}
    return {
        "type": "Feature",
        "geometry": geometry,
        "properties": properties | {"classification": classification},
    }

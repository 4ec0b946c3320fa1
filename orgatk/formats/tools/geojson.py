"""GeoJSON as QuPath writes it: features in the pixels of the whole image."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from orgatk.data.dataset import ORGANOID
from orgatk.data.mask import Mask
from orgatk.data.outlines import edge_polygons, filled, ring_of
from orgatk.formats import json_file
from orgatk.formats.tools.sheet import IGNORE, Draft, Outline, Sheet, Size, whole_number

QUPATH_IGNORE = "Ignore*"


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
    return Sheet(path, partial(_outlines, areas), stamp=top.get("exported"), left_out=left_out)


def write(draft: Draft) -> bytes:
    features = [_feature(outline) for outline in draft.outlines]
    document = {"type": "FeatureCollection", "features": features, "exported": draft.stamp}
    return json_file.dumps(document)


def _polygons(geometry: dict[str, Any]) -> Iterator[list[Any]]:
    if geometry["type"] == "Polygon":
        yield geometry["coordinates"]
    elif geometry["type"] == "MultiPolygon":
        yield from geometry["coordinates"]
    for part in geometry.get("geometries", ()):
        yield from _polygons(part)


def _outlines(areas: list[tuple[dict[str, Any], list[Any]]], size: Size) -> Iterator[Outline]:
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


def _category(classification: Any) -> str:
    if isinstance(classification, dict):
        classification = classification.get("name") or ": ".join(classification.get("names", ()))
    return IGNORE if classification == QUPATH_IGNORE else str(classification or ORGANOID.name)


def _feature(outline: Outline) -> dict[str, Any]:
    polygons = [
        [[*ring.tolist(), ring[0].tolist()] for ring in polygon]
        for polygon in edge_polygons(outline.mask)
    ]
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
    if len(polygons) == 1:
        geometry = {"type": "Polygon", "coordinates": polygons[0]}
    classification = {"name": QUPATH_IGNORE if outline.crowd else outline.category}
    properties = {"objectType": "annotation", "name": str(outline.id)}
    return {
        "type": "Feature",
        "geometry": geometry,
        "properties": properties | {"classification": classification},
    }

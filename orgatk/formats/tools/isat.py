"""ISAT: one JSON file an image, with a polygon an entry."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import yaml

from orgatk.data.mask import Mask
from orgatk.data.outlines import centre_polygons, ring_of
from orgatk.data.palette import hex_colour
from orgatk.data.warp import pixel_box
from orgatk.formats import json_file
from orgatk.formats.tools.sheet import Draft, Outline, Sheet, Size, joined, whole_number

HOLE = "__background__"


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "objects" in document and "info" in document


def read(path: Path, document: Any) -> Sheet:
    info = document["info"]
    size, name = (int(info["height"]), int(info["width"])), PureWindowsPath(info["name"]).name
    elsewhere = Path(info.get("folder") or "", name)
    if elsewhere.is_absolute() and elsewhere.exists() and not path.with_name(name).exists():
        name = str(elsewhere)
    return Sheet(path, partial(_outlines, document["objects"]), size, name, stamp=info.get("note"))


def write(draft: Draft) -> bytes:
    rings = [
        (outline, ring) for outline in draft.outlines for ring in centre_polygons(outline.mask)
    ]
    objects = [
        {
            "category": outline.category,
            "group": outline.id,
            "segmentation": ring.tolist(),
            "area": cv2.contourArea(ring.astype(np.int32)),
            "layer": layer,
            "bbox": [*ring.min(0).tolist(), *ring.max(0).tolist()],
            "iscrowd": outline.crowd,
            "note": "",
        }
        for layer, (outline, ring) in enumerate(rings, 1)
    ]
    height, width = draft.size
    info: dict[str, Any] = {"description": "ISAT", "folder": "", "name": draft.image_name}
    info |= {"width": width, "height": height, "depth": 3, "note": draft.stamp}
    return json_file.dumps({"info": info, "objects": objects})


def category_file(categories: Iterable[str]) -> bytes:
    """isat.yaml, from which ISAT learns the names."""
    labels = [{"name": name, "color": hex_colour(n)} for n, name in enumerate(categories)]
    return yaml.safe_dump({"label": [{"name": HOLE, "color": "#000000"}, *labels]}).encode()


def _outlines(entries: list[dict[str, Any]], size: Size) -> list[Outline]:
    """Polygons of one group and category are one object, less the holes on higher layers."""
    parts: list[tuple[object, Outline]] = []
    for entry in sorted(entries, key=lambda entry: float(entry.get("layer", 0))):
        mask, group = _fill(entry["segmentation"], *size), entry.get("group")
        if entry["category"] == HOLE:
            parts = [(key, replace(part, mask=part.mask.without(mask))) for key, part in parts]
        else:
            crowd = bool(int(entry.get("iscrowd") or 0))
            parts.append((group, Outline(mask, str(entry["category"]), whole_number(group), crowd)))
    return joined(parts)


def _fill(points: list[list[float]], height: int, width: int) -> Mask:
    """ISAT's vertices are pixel centres, and its outlines belong to the object, as OpenCV's do."""
    vertices = ring_of(points).round()
    if len(vertices):
        box = np.concatenate([vertices.min(0), vertices.max(0) + 1])
        left, top, right, bottom = pixel_box(box, height, width)
        if left < right and top < bottom:
            pixels = np.zeros((bottom - top, right - left), np.uint8)
            cv2.fillPoly(pixels, [vertices.astype(np.int32)], 1, offset=(-left, -top))
            return Mask.trimmed(pixels, left, top)
    return Mask.empty()

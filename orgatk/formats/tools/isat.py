"""ISAT: one JSON file an image, with a polygon an entry."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import yaml

from orgatk.data.dataset import ORGANOID
from orgatk.data.mask import Mask
from orgatk.formats import json_file
from orgatk.formats.tools.sheet import Draft, Outline, Piece, Sheet, Size, joined, whole_number
from orgatk.formats.tools.stamp import groups_in_pieces
from orgatk.geometry.outlines import centre_polygons, ring_of
from orgatk.geometry.warp import pixel_box
from orgatk.imaging.palette import hex_colour

HOLE = "__background__"
INSIDE = 0.9
CATEGORY_FILE = "isat.yaml"


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "objects" in document and "info" in document


def read(path: Path, document: Any) -> Sheet:
    info = document["info"]
    size, name = (int(info["height"]), int(info["width"])), PureWindowsPath(info["name"]).name
    elsewhere = Path(info.get("folder") or "", name)
    if elsewhere.is_absolute() and elsewhere.exists() and not path.with_name(name).exists():
        name = str(elsewhere)
    note, left_out = info.get("note"), Counter[str]()
    draw = partial(_outlines, document["objects"], note, left_out)
    return Sheet(path, draw, size, name, turns=("TIFF",), stamp=note, left_out=left_out)


def write(draft: Draft) -> bytes:
    rings = [
        (outline, ring) for outline in draft.outlines for ring in centre_polygons(outline.mask)
    ]
    objects = [
        {
            "category": outline.category or ORGANOID.name,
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


def _outlines(
    entries: list[dict[str, Any]], note: object, left_out: Counter[str], size: Size
) -> list[Outline]:
    """Polygons of one group and category are one object, less the holes on higher layers."""
    pieces: list[Piece] = []
    for entry in sorted(entries, key=lambda entry: float(entry.get("layer", 0))):
        mask, group = _fill(entry["segmentation"], *size), entry.get("group")
        if entry["category"] == HOLE:
            pieces = _with_hole(pieces, mask)
            left_out[f"holes, drawn as {HOLE}"] += 1
        else:
            crowd = bool(int(entry.get("iscrowd") or 0))
            outline = Outline(mask, str(entry["category"]), whole_number(group), crowd)
            pieces.append(Piece(group, outline, len(entry["segmentation"])))
    return joined(pieces, groups_in_pieces(note))


def _with_hole(pieces: list[Piece], hole: Mask) -> list[Piece]:
    """ISAT preselects this category, so a polygon that is in no object was likely meant as one."""
    hosts = {p for p in pieces if p.outline.mask.shared_area(hole) >= INSIDE * hole.area}
    if hole.area and not hosts:
        x, y = hole.centre.round().astype(int)
        raise ValueError(
            f"the {HOLE} polygon at x {x}, y {y} is no hole in an object. Give it its category in "
            "ISAT, or delete it"
        )
    return [
        p._replace(outline=replace(p.outline, mask=p.outline.mask.without(hole)))
        if p in hosts
        else p
        for p in pieces
    ]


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

"""LabelMe: one JSON file an image, with shapes that Pillow fills."""

import base64
import io
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw

from orgatk.data.mask import Mask
from orgatk.formats import json_file
from orgatk.formats.tools.sheet import (
    ALL_FORMATS,
    Draft,
    Outline,
    Piece,
    Sheet,
    Size,
    joined,
    whole_number,
)
from orgatk.formats.tools.stamp import groups_in_pieces
from orgatk.geometry.outlines import centre_polygons, ring_of
from orgatk.geometry.warp import pixel_box
from orgatk.sources.images import reading
from orgatk.sources.photo import open_picture

OPEN_SHAPES = {"line": "lines", "linestrip": "lines", "point": "points", "points": "points"}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document and "imagePath" in document


def read(path: Path, document: Any) -> Sheet:
    shapes, data = document["shapes"], document.get("imageData")
    closed = [shape for shape in shapes if shape.get("shape_type") not in OPEN_SHAPES]
    height, width = document.get("imageHeight"), document.get("imageWidth")
    return Sheet(
        path,
        partial(_outlines, path, closed, document.get("exported")),
        size=(int(height), int(width)) if height and width else None,
        image_name=document["imagePath"].replace("\\", "/"),
        image_data=base64.b64decode(data) if data else None,
        turns=ALL_FORMATS,
        stamp=document.get("exported"),
        left_out=Counter(filter(None, (OPEN_SHAPES.get(s.get("shape_type")) for s in shapes))),
    )


def write(draft: Draft) -> bytes:
    shapes = [
        {
            "label": outline.label,
            "points": ring.tolist(),
            "group_id": outline.id,
            "description": "",
            "shape_type": "polygon",
            "flags": {},
        }
        for outline in draft.outlines
        for ring in centre_polygons(outline.mask)
    ]
    document = {"version": "5.4.1", "flags": {}, "shapes": shapes, "imagePath": draft.image_name}
    image = {"imageData": None, "imageHeight": draft.size[0], "imageWidth": draft.size[1]}
    return json_file.dumps(document | image | {"exported": draft.stamp})


def _outlines(path: Path, shapes: list[dict[str, Any]], note: object, size: Size) -> list[Outline]:
    def piece(shape: dict[str, Any]) -> Piece:
        group = shape.get("group_id")
        outline = Outline(_fill(path, shape, size), str(shape["label"]), whole_number(group))
        return Piece(group, outline, len(shape["points"]))

    return joined(map(piece, shapes), groups_in_pieces(note))


def _fill(path: Path, shape: dict[str, Any], size: Size) -> Mask:
    kind, points = shape.get("shape_type"), ring_of(shape["points"])
    if kind == "mask":
        with reading(f"a mask in {path}"):
            picture = open_picture(io.BytesIO(base64.b64decode(shape["mask"]))).convert("L")
        return Mask(np.asarray(picture) > 0, *points[0].astype(int).tolist()).cut_to(*size)
    if kind == "circle":
        radius = np.hypot(*(points[1] - points[0]))
        points = np.array([points[0] - radius, points[0] + radius])
    elif len(points) < (2 if kind == "rectangle" else 3):
        return Mask.empty()
    corners = np.concatenate([points.min(0), points.max(0)])
    left, top, right, bottom = pixel_box(corners + np.array([0, 0, 2, 2]), *size)
    canvas, origin = PIL.Image.new("L", (right - left, bottom - top)), np.array([left, top])
    pen, box = PIL.ImageDraw.Draw(canvas), (corners - np.tile(origin, 2)).tolist()
    if kind == "circle":
        pen.ellipse(box, fill=1, outline=1)
    elif kind == "rectangle":
        pen.rectangle(box, fill=1, outline=1)
    else:
        pen.polygon((points - origin).ravel().tolist(), fill=1, outline=1)
    return Mask.trimmed(np.asarray(canvas), left, top) if all(canvas.size) else Mask.empty()

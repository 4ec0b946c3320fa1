"""ImageJ: .roi files, and the zip of them that the ROI Manager saves."""

import io
import itertools
import json
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import scipy
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from orgatk import limits
from orgatk.data.dataset import category_key
from orgatk.errors import OrgatkError
from orgatk.formats import json_file
from orgatk.formats.categories import means_ignore, spellings
from orgatk.formats.tools.sheet import IGNORE, Draft, Outline, Sheet, Size, whole_number
from orgatk.geometry.outlines import edge_polygons, filled, ring_of

AREAS = {ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED}
DECORATIONS = {ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE}
MOVE, LINE, QUADRATIC, CUBIC, CLOSE = range(5)
CURVE_STEPS = np.linspace(0, 1, 33)[1:, None]


def holds_rois(path: Path) -> bool:
    if path.suffix.lower() == ".roi":
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(_members(archive) or archive.comment.startswith(b"{"))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise OrgatkError(f"{path} is truncated or is not a zip file.") from None


def read(path: Path, categories: Sequence[str] = ()) -> Sheet:
    """`categories` are those of the export that it is in."""
    lone, stamp = path.suffix.lower() == ".roi", None
    try:
        if lone:
            files = [json_file.read_bytes(path)]
        else:
            with zipfile.ZipFile(path) as archive:
                members, stamp = _members(archive), archive.comment.decode("latin-1")
                unpacked = sum(member.file_size for member in members)
                limits.require_at_most(unpacked, limits.ROI_BYTES, "bytes of ROIs")
                files = [archive.read(member) for member in members]
        rois = [ImagejRoi.frombytes(file) for file in files]
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError) as error:
        raise OrgatkError(f"{path} is truncated or does not hold ImageJ ROIs ({error}).") from None
    kinds = [_why_left_out(roi) for roi in rois]
    areas = [roi for roi, kind in zip(rois, kinds, strict=True) if not kind]
    left_out = Counter(filter(None, kinds))
    draw = partial(_outlines, areas, spellings(categories))
    return Sheet(path, draw, partial=lone, stamp=stamp, left_out=left_out)


def write(draft: Draft) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = draft.stamp.encode()
        for outline in draft.outlines:
            archive.writestr(zipfile.ZipInfo(f"{outline.id}.roi"), _roi(outline).tobytes())
    return file.getvalue()


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    names = ((member, Path(member.filename).name.lower()) for member in archive.infolist())
    return [member for member, name in names if name.endswith(".roi") and name[0] != "."]


def _why_left_out(roi: ImagejRoi) -> str | None:
    if roi.subtype in DECORATIONS:
        return "texts and pictures"
    if roi.roitype not in AREAS:
        return "points" if roi.roitype == ROI_TYPE.POINT else "lines"
    return None


def _outlines(rois: list[ImagejRoi], by_key: dict[str, str], size: Size) -> list[Outline]:
    outlines = []
    for roi in rois:
        stated = dict(line.partition(": ")[::2] for line in roi.props.splitlines())
        category = str(json.loads(stated["category"])) if "category" in stated else None
        # ImageJ has no classes, so a new ROI can be named after one.
        named = category_key(re.sub(r"[-_ ]*\d+$", "", roi.name))
        category = IGNORE if means_ignore(named) else by_key.get(named, category)
        outlines.append(
            Outline(
                filled([ring_of(ring) for ring in _rings(roi)], *size),
                category,
                whole_number(roi.name),
                plane=roi.z_position - 1 if roi.z_position > 0 else None,
                time=roi.t_position - 1 if roi.t_position > 0 else None,
                channel=roi.c_position - 1 if roi.c_position > 0 else None,
                position=roi.position - 1 if roi.position > 0 else None,
            )
        )
    return outlines


def _rings(roi: ImagejRoi) -> list[np.ndarray]:
    if roi.multi_coordinates is not None:
        return _path_rings(roi.multi_coordinates.tolist())
    if roi.roitype not in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        rings = list(roi.coordinates(multi=True))
        return list(map(_spline, rings)) if roi.options & ROI_OPTIONS.SPLINE_FIT else rings
    corner, sides = (
        np.array([roi.left, roi.top]),
        np.array([roi.right - roi.left, roi.bottom - roi.top]),
    )
    if roi.subpixelrect:
        corner, sides = np.array([roi.xd, roi.yd]), np.array([roi.widthd, roi.heightd])
    # A rectangle is a rounded one with no arcs, and an oval one that is all arcs.
    arcs = sides if roi.roitype == ROI_TYPE.OVAL else np.minimum(roi.rounded_rect_arc_size, sides)
    turns = (np.arange(360) + 0.5) * np.pi / 180
    heading = np.column_stack([np.cos(turns), np.sin(turns)])
    return [corner + (sides + np.sign(heading) * (sides - arcs) + heading * arcs) / 2]


def _spline(points: np.ndarray) -> np.ndarray:
    """After Fit Spline, a file holds only the knots. ImageJ spaces them by the root of distance."""
    knots = ring_of(points)
    knots = knots[(knots != np.roll(knots, 1, 0)).any(1)]
    if len(knots) < 3:
        return knots
    closed = np.vstack([knots, knots[:1]])
    along = np.cumsum([0, *np.linalg.norm(np.diff(closed, axis=0), axis=1) ** 0.5])
    curve = scipy.interpolate.CubicSpline(along, closed, bc_type="periodic")
    return curve(np.linspace(0, along[-1], len(CURVE_STEPS) * len(knots), endpoint=False))


def _path_rings(path: list[float]) -> list[np.ndarray]:
    """A Java path. roifile reads none with curves, which any composite of an oval has."""
    rings: list[list[np.ndarray]] = []
    position = 0
    while position < len(path):
        step = int(path[position])
        count = {MOVE: 1, LINE: 1, QUADRATIC: 2, CUBIC: 3, CLOSE: 0}[step]
        points = ring_of(path[position + 1 : position + 1 + 2 * count])
        position += 1 + 2 * count
        if step == MOVE:
            rings.append([])
        if count > 1:
            controls = [rings[-1][-1][-1], *points]
            while len(controls) > 1:
                controls = [a + CURVE_STEPS * (b - a) for a, b in itertools.pairwise(controls)]
            points = controls[0]
        if count:
            rings[-1].append(points)
    return [np.concatenate(ring) for ring in rings]


def _roi(outline: Outline) -> ImagejRoi:
    rings = [ring for polygon in edge_polygons(outline.mask) for ring in polygon]
    if len(rings) == 1:
        roi = ImagejRoi.frompoints(rings[0])
        roi.roitype = ROI_TYPE.TRACED
    else:
        path: list[float] = []
        for ring in rings:
            steps = np.where(np.arange(len(ring)), LINE, MOVE)
            path += *np.column_stack([steps, ring]).ravel(), CLOSE
        roi = ImagejRoi(roitype=ROI_TYPE.RECT, shape_roi_size=len(path))
        roi.multi_coordinates = np.array(path, np.float32)
    roi.left, roi.top, roi.right, roi.bottom = outline.mask.box
    roi.name = f"{IGNORE} {outline.id}" if outline.crowd else str(outline.id)
    roi.props = f"category: {json.dumps(outline.category)}\n"
    return roi

"""TIFF files: plain ones, ImageJ's hyperstacks, and those of MetaMorph and MetaXpress."""

import io
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from tifffile import RESUNIT, TiffFile, TiffPageSeries, imwrite

from orgatk.sources import ome_tiff
from orgatk.sources.calibration import MICRONS_IN, microns, seconds
from orgatk.sources.source import CHANNEL, DEPTH, TIME, UNNAMED, Position, Scene, Source
from orgatk.sources.tiff_pages import as_shown, pixels_of, with_grey_samples_apart

COARSEST_PLAIN_PIXEL = 20.0
"""In µm. A plain TIFF's coarser resolution, such as 72 or 600 dpi, is for printing."""
THUMBNAIL_SHARE = 1 / 8
"""Of the largest picture's area, below which a lone page is taken for its thumbnail."""
POSITION_AXES = "RMP"
"""tifffile's letters for stage positions and tiles."""


def open_source(stream: BinaryIO, path: Path | None, closing: ExitStack) -> Source:
    # The OME model is followed here, since tifffile would open every file of a plate for each.
    file = closing.enter_context(TiffFile(stream, is_ome=False, is_mmstack=False))
    page = file.pages.first
    source = ome_tiff.open_source(file, path) or _from_series(file)
    orientation = int(page.tags.valueof("Orientation", 1))
    return replace(source, orientation=orientation, description=page.description)


def encode(
    pixels: np.ndarray,
    pixel_size: float | None = None,
    description: str | None = None,
    interval: float | None = None,
) -> bytes:
    """`interval` is that of the time-lapse which the picture is from."""
    file, per_cm = io.BytesIO(), pixel_size and MICRONS_IN["cm"] / pixel_size
    calibration: dict = {"resolution": (per_cm, per_cm), "resolutionunit": "CENTIMETER"}
    imwrite(
        file,
        pixels,
        compression="zlib",
        description=description,
        metadata={"interval_s": interval} if interval else None,
        **(calibration if per_cm else {}),
    )
    return file.getvalue()


def _from_series(file: TiffFile) -> Source:
    imagej = file.imagej_metadata or {}
    if imagej.get("images", 1) > sum(each.size // each.keyframe.size for each in file.series):
        raise ValueError("it is truncated: some of its planes are missing")
    # Pages that were appended one at a time are a series each.
    alike: defaultdict[object, list[TiffPageSeries]] = defaultdict(list)
    for series in file.series:
        alike[series.shape, series.keyframe.is_reduced].append(series)
    whole = [group for group in alike.values() if not _is_thumbnail(group, file.series)]
    stated = {
        "pixel_size": _pixel_size(file),
        "interval": _interval(file),
        "channels": _channel_names(file),
    }
    scenes = [
        with_grey_samples_apart(scene, group[0].keyframe)
        for group in whole
        for scene in _scenes(group, stated)
    ]
    return Source("TIFF", scenes, left_out=["a thumbnail"] * (len(alike) - len(whole)))


def _is_thumbnail(group: Sequence[TiffPageSeries], every: Sequence[TiffPageSeries]) -> bool:
    def area(series: TiffPageSeries) -> int:
        return series.keyframe.imagelength * series.keyframe.imagewidth

    page, share = group[0].keyframe, area(group[0]) / max(map(area, every))
    lone = len(group) == 1 and group[0].size == page.size
    return (page.is_reduced and share < 1) or (lone and share < THUMBNAIL_SHARE)


def _scenes(group: Sequence[TiffPageSeries], stated: dict[str, Any]) -> list[Scene]:
    """One for each stage position of some series that have the same shape."""
    first, spare = group[0], iter(UNNAMED)
    known = "YXS" + TIME + CHANNEL + POSITION_AXES + DEPTH * _says_depth(first.keyframe.parent)
    outer = next(spare) if len(group) > 1 else ""
    letters = [axis if axis in known else next(spare) for axis in first.axes]
    sizes = dict(zip(letters, first.shape, strict=True))
    places = {axis: size for axis, size in sizes.items() if axis in POSITION_AXES}
    axes = {outer: len(group)} | {a: n for a, n in sizes.items() if a not in "YXS" + POSITION_AXES}

    def at(place: tuple[int, ...]) -> Scene:
        def read(position: Position) -> np.ndarray:
            indices = {**position, **dict(zip(places, place, strict=True))}
            plane = _read_plane(group[position.get(outer, 0)], letters, indices)
            return as_shown(plane, first.keyframe, position.get(CHANNEL, 0))

        return Scene(sizes["Y"], sizes["X"], read, axes, **stated)

    return [at(place) for place in np.ndindex(*places.values())]


def _says_depth(file: TiffFile) -> bool:
    """ImageJ calls the pages of any simple stack slices, even those of a time-lapse."""
    imagej = file.imagej_metadata
    return not imagej or bool(imagej.keys() & {"spacing", "hyperstack", "frames", "channels"})


def _read_plane(series: TiffPageSeries, letters: Sequence[str], position: Position) -> np.ndarray:
    page, shape = series.keyframe, series.shape
    # The outer axes count pages, and the rest lie within one.
    outer = next(n for n in range(len(shape)) if math.prod(shape[n:]) == page.size)
    index = [slice(None) if axis in "YXS" else position.get(axis, 0) for axis in letters]
    number = int(np.ravel_multi_index(index[:outer], shape[:outer])) if outer else 0  # type: ignore[arg-type]
    if outer and series.dataoffset is not None:  # Such a file may list only its first page.
        file = page.parent
        file.filehandle.seek(series.dataoffset + number * page.nbytes)
        block = file.filehandle.read_array(file.byteorder + series.dtype.char, page.size)
    else:
        block = pixels_of(series[number])
    plane = block.reshape(shape[outer:])[tuple(index[outer:])]
    kept = [axis for axis in letters[outer:] if axis in "YXS"]
    return plane.transpose([kept.index(axis) for axis in "YXS" if axis in kept])


def _pixel_size(file: TiffFile) -> float | None:
    if file.is_metaseries:
        info = (file.metaseries_metadata or {}).get("PlaneInfo", {})
        x, y, unit, on = (
            info.get(f"spatial-calibration-{k}") for k in ("x", "y", "units", "state")
        )
        return microns(x, y, unit) if on else None
    if (stk := file.stk_metadata) and stk.get("SpatialCalibration"):
        return microns(*map(stk.get, ("XCalibration", "YCalibration", "CalibrationUnits")))
    if lsm := file.lsm_metadata:
        return microns(lsm["VoxelSizeX"], lsm["VoxelSizeY"], "m")
    page = file.pages.first
    plain = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm"}.get(RESUNIT(page.resolutionunit))
    named = (file.imagej_metadata or {}).get("unit")
    across, down = (1 / dots if dots else 0 for dots in page.resolution)
    size = microns(across, down, named or plain)
    return None if size and size > COARSEST_PLAIN_PIXEL and named in (None, "inch") else size


def _interval(file: TiffFile) -> float | None:
    if imagej := file.imagej_metadata:
        return seconds(imagej.get("finterval"), imagej.get("tunit", "s"))
    if lsm := file.lsm_metadata:
        return seconds(lsm["TimeIntervall"])
    return seconds(file.shaped_metadata[0].get("interval_s")) if file.shaped_metadata else None


def _channel_names(file: TiffFile) -> list[str]:
    if file.is_metaseries:
        name = (file.metaseries_metadata or {}).get("PlaneInfo", {}).get("_IllumSetting_")
        return [str(name)] if name else []
    imagej = file.imagej_metadata or {}
    labels, count = imagej.get("Labels"), imagej.get("channels", 1)
    return list(labels[:count]) if isinstance(labels, list) and count > 1 else []

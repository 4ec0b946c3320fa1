"""TIFF files: their pixels, and the size of a pixel."""

import html
import io
import re
from pathlib import Path
from typing import BinaryIO

import numpy as np
import tifffile

from orgatk import limits
from orgatk.data.view import View
from orgatk.sources.stacks import picture_of

MICRONS_IN = {"nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25400.0}
MICRONS_IN |= dict.fromkeys(["um", "μm", "micron", "microns", "\\u00B5m", "&#181;m"], 1.0)
COARSEST_PLAIN_PIXEL = 20.0
"""In µm. A plain TIFF's coarser resolution, such as 72 or 600 dpi, is for printing."""


def read_stack(file: tifffile.TiffFile) -> tuple[np.ndarray, str]:
    """All the pixels, and a letter for each axis."""
    first = file.series[0]
    if file.is_ome and any(page is None for page in first.pages):
        raise ValueError("some of its planes are in a file that is missing")
    limits.require_size(file.pages.first.imagelength, file.pages.first.imagewidth)
    # Pages that were appended one at a time are a series each.
    alike = [series for series in file.series if series.shape == first.shape]
    limits.require_at_most(first.nbytes * len(alike), limits.STACK_BYTES, "bytes of pixels")
    if len(alike) == 1:
        return first.asarray(), first.axes
    return np.stack([series.asarray() for series in alike]), f"I{first.axes}"


def open_stack(source: BinaryIO) -> tifffile.TiffFile:
    """Given a file's name, tifffile would also read the other wells that an OME-TIFF lists."""
    return tifffile.TiffFile(source if companions(source) else io.BytesIO(source.read()))


def stack_axes(source: BinaryIO) -> dict[str, int]:
    with open_stack(source) as file:
        first = file.series[0]
        pages = sum(series.shape == first.shape for series in file.series)
        lengths = {"I": pages} | dict(zip(_named(first.axes, file), first.shape, strict=True))
    return {axis: length for axis, length in lengths.items() if axis not in "YXS" and length > 1}


def companions(source: BinaryIO) -> list[str]:
    """If it is one of several files that hold one OME image, their names in order."""
    with tifffile.TiffFile(source) as file:
        names = re.findall(r'<(?:\w+:)?UUID[^>]* FileName="([^"]+)"', file.ome_metadata or "")
        images = len(re.findall(r"<(?:\w+:)?Pixels\b", file.ome_metadata or ""))
    source.seek(0)
    names, own = list(dict.fromkeys(map(html.unescape, names))), getattr(source, "name", "")
    return names if images == 1 and len(names) > 1 and Path(own).name in names else []


def gathered(source: BinaryIO) -> bytes | None:
    """One file with all the planes, if they are spread over several."""
    if not companions(source):
        return None
    with tifffile.TiffFile(source) as file:
        stack, axes = read_stack(file)
    source.seek(0)
    whole, size = io.BytesIO(), pixel_size(source)
    metadata = {"axes": axes} | ({"PhysicalSizeX": size, "PhysicalSizeY": size} if size else {})
    colours = "rgb" if "S" in axes else "minisblack"
    tifffile.imwrite(whole, stack, ome=True, photometric=colours, metadata=metadata)
    return whole.getvalue()


def decode(source: BinaryIO, view: View) -> np.ndarray:
    """(height, width) or (height, width, samples)."""
    with open_stack(source) as file:
        page, (stack, axes) = file.pages.first, read_stack(file)
        axes = _named(axes, file)
        pixels = picture_of(stack, axes, view)
        colours = page.colormap if page.photometric == tifffile.PHOTOMETRIC.PALETTE else None
        # ImageJ stores a look-up table for display as a palette, over real intensities.
        if colours is not None and not file.is_imagej:
            return colours.T[pixels]
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            return (2**page.bitspersample - 1) - pixels
        return pixels


def _named(axes: str, file: tifffile.TiffFile) -> str:
    """The samples of a grey picture are planes or channels, and no colours."""
    page = file.pages.first
    grey = page.photometric in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE)
    return axes.replace("S", "Q") if grey and not any(page.extrasamples) else axes


def encode(
    pixels: np.ndarray, pixel_size: float | None = None, description: str | None = None
) -> bytes:
    file, per_cm = io.BytesIO(), pixel_size and MICRONS_IN["cm"] / pixel_size
    calibration: dict = {"resolution": (per_cm, per_cm), "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(
        file,
        pixels,
        compression="zlib",
        description=description,
        metadata=None,
        **(calibration if per_cm else {}),
    )
    return file.getvalue()


def pixel_size(source: BinaryIO) -> float | None:
    """In µm, or None where the file gives none or its pixels are not square."""
    with tifffile.TiffFile(source) as file:
        if file.is_ome:
            stated = dict(re.findall(r'PhysicalSize(\w+)="([^"]*)"', file.ome_metadata or "")[::-1])
            x, y = (
                float(stated.get(axis, 0)) * MICRONS_IN.get(stated.get(f"{axis}Unit", "µm"), 0)
                for axis in "XY"
            )
        else:
            page = file.pages.first
            plain = {tifffile.RESUNIT.INCH: "inch", tifffile.RESUNIT.CENTIMETER: "cm"}
            named = (file.imagej_metadata or {}).get("unit")
            unit = MICRONS_IN.get(named or plain.get(tifffile.RESUNIT(page.resolutionunit), ""), 0)
            x, y = (unit / dots if dots else 0 for dots in page.resolution)
            if x > COARSEST_PLAIN_PIXEL and named in (None, "inch"):
                return None
    return x if x > 0 and np.isclose(x, y or x, rtol=0.01) else None

"""A TIFF's pages, as Fiji shows them."""

from dataclasses import replace

import numpy as np
from tifffile import PHOTOMETRIC, TiffFrame, TiffPage

from orgatk.sources.source import CHANNEL, UNNAMED, Position, Scene

GREY = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE


def pixels_of(page: TiffPage | TiffFrame | None) -> np.ndarray:
    if page is None or not any(page.databytecounts):
        raise ValueError("one of its planes is missing")
    return page.asarray()


def as_shown(plane: np.ndarray, page: TiffPage, channel: int = 0) -> np.ndarray:
    """With its palette applied, or inverted if its look-up table runs from white to black."""
    colours = page.colormap if page.photometric == PHOTOMETRIC.PALETTE else None
    if page.parent.is_imagej:
        # ImageJ's tables only colour real intensities, so all that counts is which way they run.
        tables = (page.parent.imagej_metadata or {}).get("LUTs", [])
        tables = [tables] if isinstance(tables, np.ndarray) else tables
        colours = tables[channel] if channel < len(tables) else colours
        if colours is not None:
            steps = np.diff(colours.astype(int).sum(0))
            return _inverted(plane, page) if steps.max() <= 0 < -steps.sum() else plane
    elif colours is not None:
        return colours.T[plane.astype(np.intp)]
    return _inverted(plane, page) if page.photometric == PHOTOMETRIC.MINISWHITE else plane


def with_grey_samples_apart(scene: Scene, page: TiffPage) -> Scene:
    """The samples of a grey picture are planes or channels, and no colours."""
    if page.samplesperpixel == 1 or page.photometric not in GREY or any(page.extrasamples):
        return scene
    named = scene.plane_axes or len(scene.channels) == page.samplesperpixel
    axis = next(a for a in CHANNEL * bool(named) + UNNAMED if a not in scene.axes)

    def read(position: Position) -> np.ndarray:
        others = {key: index for key, index in position.items() if key != axis}
        plane = scene.read(others)
        return plane[..., position.get(axis, 0)]

    return replace(scene, axes={**scene.axes, axis: page.samplesperpixel}, read=read)


def _inverted(plane: np.ndarray, page: TiffPage) -> np.ndarray:
    if plane.dtype.kind == "u":
        return (2**page.bitspersample - 1) - plane
    return -plane if plane.dtype.kind == "f" else ~plane

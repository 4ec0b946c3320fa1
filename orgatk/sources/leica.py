"""Leica's LIF files."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from liffile import LifFile, LifImageABC

from orgatk.sources.calibration import microns, seconds
from orgatk.sources.source import CHANNEL, DEPTH, TIME, UNNAMED, Position, Scene, Source

TILES = "M"


def open_source(path: Path, closing: ExitStack) -> Source:
    file = closing.enter_context(LifFile(path))
    pictures = [image for image in file.images if _is_picture(image)]
    others = [f"{i.path} (no picture)" for i in file.images if not _is_picture(i)]
    return Source("LIF", [scene for image in pictures for scene in _scenes(image)], left_out=others)


def _is_picture(image: LifImageABC) -> bool:
    """A file also keeps sensor logs, line scans and photon counts as images."""
    return not image.is_flim and {"Y", "X"} <= image.sizes.keys()


def _scenes(image: LifImageABC) -> Iterator[Scene]:
    """One for each tile, where a scan has not been merged."""
    sizes, spare = image.sizes, iter(UNNAMED)
    letters = {
        axis: axis if axis in (TIME, CHANNEL, DEPTH) else next(spare)
        for axis in sizes
        if axis not in ("Y", "X", "S", TILES)
    }
    steps = {axis: abs(float(at[1] - at[0])) for axis, at in image.coords.items() if len(at) > 1}
    described = image.xml_element.iterfind("Data/Image/ImageDescription/Channels/*")
    channels = [each.get("NameOfMeasuredQuantity") or each.get("LUTName", "") for each in described]

    def at(tile: dict[str, int]) -> Scene:
        def read(position: Position) -> np.ndarray:
            indices = {axis: position.get(letter, 0) for axis, letter in letters.items()}
            return image.frame(**indices, **tile)  # type: ignore[attr-defined]

        return Scene(
            sizes["Y"],
            sizes["X"],
            read,
            {letter: sizes[axis] for axis, letter in letters.items()},
            name=image.path + (f" tile {tile[TILES]}" if tile else ""),
            channels=[] if "S" in sizes else channels,
            pixel_size=microns(steps.get("X"), steps.get("Y"), "m"),
            interval=seconds(steps.get(TIME)),
        )

    yield from (at({TILES: n}) for n in range(sizes[TILES])) if TILES in sizes else [at({})]

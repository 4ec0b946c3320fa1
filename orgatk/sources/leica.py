"""Leica's LIF files."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from liffile import LifFile, LifImageABC

from orgatk.sources.calibration import microns, seconds
from orgatk.sources.source import (
    CHANNEL,
    DEPTH,
    TIME,
    UNNAMED,
    Position,
    Scene,
    Source,
    parsing_header,
)

TILES = "M"


def open_source(path: Path, closing: ExitStack) -> Source:
    with parsing_header("LIF"):
        file = closing.enter_context(LifFile(path))
    _rename_namesakes(file.xml_element)
    pictures = [image for image in file.images if _is_picture(image)]
    others = [f"{i.path} (no picture)" for i in file.images if not _is_picture(i)]
    return Source("LIF", [scene for image in pictures for scene in _scenes(image)], left_out=others)


def _rename_namesakes(project: Element) -> None:
    """LAS X lets two images share a name, and before 2026.10 liffile then keeps only the last."""
    for folder in project.iter("Children"):
        seen = Counter[str]()
        for element in folder.iterfind("Element"):
            seen[name := element.get("Name", "")] += 1
            if seen[name] > 1:
                element.set("Name", f"{name} #{seen[name]}")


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
    places = {axis: image.coords.get(axis, np.empty(0)) for axis in ("X", "Y", TIME)}
    steps = {axis: abs(float(at[1] - at[0])) for axis, at in places.items() if len(at) > 1}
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

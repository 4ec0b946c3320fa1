"""Zeiss's CZI files, which hold each plane as one or more tiles."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring

import imagecodecs
import numpy as np
from czifile import CziFile, DirectoryEntryDV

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
    well_name,
)

ZSTD, ZSTD_WITH_HEADER = 5, 6
BYTES_APART = b"\x03\x01\x01"
"""The header of a tile whose low bytes all come before its high ones."""
DIMENSIONS = "Metadata/Information/Image/Dimensions"


class Tile(NamedTuple):
    entry: DirectoryEntryDV
    start: dict[str, int]
    height: int
    width: int


def open_source(path: Path, closing: ExitStack) -> Source:
    with parsing_header("CZI"):
        file = closing.enter_context(CziFile(str(path), multifile=False))
        entries, about = file.subblock_directory, fromstring(file.metadata() or "<none/>")
        interval = _interval(file, about)
    if any(entry.file_part for entry in entries):
        raise ValueError("it is split over several files; save it as one in ZEN")
    tiles: defaultdict[int, list[Tile]] = defaultdict(list)
    for entry in entries:
        if entry.stored_shape == entry.shape:  # The rest are smaller copies, for zooming out.
            start = {each.dimension: each.start for each in entry.dimension_entries}
            size = (entry.shape[entry.axes.index(axis)] for axis in "YX")
            tiles[start.get("S", 0)].append(Tile(entry, start, *size))
    described = {int(e.get("Index", 0)): e for e in about.iterfind(f"{DIMENSIONS}/S/Scenes/Scene")}
    scenes = (_scene(tiles[n], about, described.get(n), interval) for n in sorted(tiles))
    return Source("CZI", list(scenes))


def _scene(
    tiles: Sequence[Tile], about: Element, described: Element | None, interval: float | None
) -> Scene:
    starts = {axis: sorted({t.start.get(axis, 0) for t in tiles}) for axis in tiles[0].start}
    top, left, spare = starts["Y"][0], starts["X"][0], iter(UNNAMED)
    height = max(tile.start["Y"] + tile.height for tile in tiles) - top
    width = max(tile.start["X"] + tile.width for tile in tiles) - left
    letters = {
        axis: axis if axis in (TIME, CHANNEL, DEPTH) else next(spare)
        for axis, values in starts.items()
        if axis not in "SMYX" and len(values) > 1
    }
    planes = defaultdict(list)
    for tile in sorted(tiles, key=lambda tile: tile.start.get("M", 0)):
        planes[tuple(tile.start.get(axis, 0) for axis in letters)].append(tile)

    def read(position: Position) -> np.ndarray:
        key = tuple(starts[axis][position.get(letter, 0)] for axis, letter in letters.items())
        if key not in planes:
            raise ValueError("one of its planes was never saved")
        plane = np.zeros((height, width), planes[key][0].entry.dtype)
        for tile in planes[key]:
            y, x = tile.start["Y"] - top, tile.start["X"] - left
            part = plane[y : y + tile.height, x : x + tile.width]
            part[...] = _decoded(tile.entry).reshape(part.shape)
        return plane

    across, down = (
        about.findtext(f"Metadata/Scaling/Items/Distance[@Id='{a}']/Value") for a in "XY"
    )
    return Scene(
        height,
        width,
        read,
        {letter: len(starts[axis]) for axis, letter in letters.items()},
        name=None if described is None else described.get("Name"),
        well=None if described is None else _well(described),
        channels=[
            each.get("Name", "") for each in about.iterfind(f"{DIMENSIONS}/Channels/Channel")
        ],
        pixel_size=microns(float(across or 0), float(down or 0), "m"),
        interval=interval,
    )


def _decoded(entry: DirectoryEntryDV) -> np.ndarray:
    """The czifile that runs on Python 3.11 is older than ZEN's zstd compression."""
    block = entry.data_segment()
    if entry.compression not in (ZSTD, ZSTD_WITH_HEADER):
        return block.data(resize=False)
    data, kind = block.data(raw=True), np.dtype(entry.dtype)
    header = data[: data[0]] if entry.compression == ZSTD_WITH_HEADER else b""
    room = int(np.prod(entry.shape)) * kind.base.itemsize
    raw = np.frombuffer(imagecodecs.zstd_decode(data[len(header) :], out=room), np.uint8)
    raw = raw.reshape(2, -1).T.ravel() if header == BYTES_APART else raw
    pixels = raw.view(kind.base).reshape(entry.shape)
    return pixels[..., [2, 1, 0, 3][: kind.shape[0]]] if kind.shape else pixels


def _well(scene: Element) -> str | None:
    row, column = (int(scene.findtext(f"Shape/{axis}Index") or 0) for axis in ("Row", "Column"))
    return well_name(row - 1, column - 1) if row > 0 and column > 0 else None


def _interval(file: CziFile, about: Element) -> float | None:
    for entry in file.attachment_directory if file.header.attachment_directory_position else ():
        if entry.name == "TimeStamps" and len(times := entry.data_segment().data()) > 1:
            return seconds(float(np.median(np.diff(times))))
    return seconds(float(about.findtext(f"{DIMENSIONS}/T/Positions/Interval/Increment") or 0))

"""Nikon's ND2 files."""

import math
from contextlib import ExitStack
from pathlib import Path

import nd2
import numpy as np
from tifffile import FileHandle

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

STAGE = nd2.AXIS.POSITION
FRAMES_TIMED = 9


def open_source(path: Path, closing: ExitStack) -> Source:
    # Given a plain file, nd2 maps it into memory, where each plane that was read would stay.
    handle, spare = closing.enter_context(FileHandle(path)), iter(UNNAMED)
    with parsing_header("ND2"):
        file = closing.enter_context(nd2.ND2File(handle))  # type: ignore[arg-type]
        sizes = dict(file.sizes)
    loops = {axis: size for axis, size in sizes.items() if axis not in "CYXS"}
    letters = {a: a if a in (TIME, DEPTH, STAGE) else next(spare) for a in loops}
    axes = {letters[a]: size for a, size in loops.items() if a != STAGE}
    axes[CHANNEL] = sizes.get(CHANNEL, 1)
    channels = file.metadata.channels or []
    volume = channels[0].volume if channels else None
    calibrated = volume and volume.axesCalibrated[0]
    size = microns(*volume.axesCalibration[:2]) if volume and calibrated else None
    names = next(
        (loop.parameters.points for loop in file.experiment if loop.type == "XYPosLoop"), []
    )
    interval = _interval(file, loops)

    def at(place: int) -> Scene:
        def read(position: Position) -> np.ndarray:
            indices = [place if a == STAGE else position.get(letters[a], 0) for a in loops]
            number = np.ravel_multi_index(indices, tuple(loops.values())) if loops else 0
            frame = file.read_frame(number)
            if not frame.any():  # nd2 gives zeros for a frame that it cannot find.
                raise ValueError("one of its planes was never saved")
            frame = frame[position.get(CHANNEL, 0)] if CHANNEL in sizes else frame
            return np.array(frame[..., ::-1] if file.is_rgb else frame)  # It stores blue first.

        return Scene(
            sizes["Y"],
            sizes["X"],
            read,
            axes,
            name=names[place].name if place < len(names) else None,
            channels=[each.channel.name for each in channels],
            pixel_size=size,
            interval=interval,
        )

    return Source("ND2", [at(place) for place in range(sizes.get(STAGE, 1))])


def _interval(file: nd2.ND2File, loops: dict[str, int]) -> float | None:
    """From the frames' own clocks, since the period that was asked for may be 0."""
    if TIME not in loops or file.is_legacy:
        return None
    stride = math.prod(list(loops.values())[list(loops).index(TIME) + 1 :])
    frames = (file.frame_metadata(t * stride) for t in range(min(loops[TIME], FRAMES_TIMED)))
    times = [frame.channels[0].time.relativeTimeMs for frame in frames]  # type: ignore[union-attr]
    return seconds(float(np.median(np.diff(times))), "ms")

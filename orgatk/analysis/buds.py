"""A count of buds, from the way that an outline bends."""

import math

import numpy as np

# Curvature is in units of that of a disc as large, so that an object's size does not matter.
LOBE_CURVATURE = 0.5
"""A lobe is a stretch of outline that bends outwards by more than this."""
BUD_CURVATURE = 1.5
BUD_TURN = math.radians(40)
NECK_CURVATURE = -1.5
"""A lobe is a bud if it is so curved on average, turns so far in all, and is beside such a neck.
So an oval has none, and nor has a polygon."""
SMOOTHING_PIXELS, SMOOTHING_RADII = 2.0, 0.13
"""The greater of these hides the pixels' steps and single cells."""


def count_buds(outlines: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """`outlines` is (objects, points) of x + iy, at even steps round each."""
    radii = np.sqrt(areas / math.pi)[:, None]
    curvature, turns = _bends(outlines, radii)
    necked = np.flatnonzero(curvature.min(1) < NECK_CURVATURE)
    # Each outline starts and ends in its deepest neck, so no lobe lies across its ends.
    points = outlines.shape[1]
    order = (curvature[necked].argmin(1)[:, None] + np.arange(points + 1)) % points
    curvature, turns = (each[necked[:, None], order].ravel() for each in (curvature, turns))
    in_lobe = curvature > LOBE_CURVATURE
    # Lobes and the gaps between them take turns. A gap is cut where the next outline begins.
    is_first = np.arange(len(in_lobe)) % (points + 1) == 0
    starts = np.flatnonzero(is_first | (in_lobe != np.roll(in_lobe, 1)))
    is_neck = np.minimum.reduceat(curvature, starts) < NECK_CURVATURE
    is_bud = (
        (np.add.reduceat(curvature - BUD_CURVATURE, starts) > 0)
        & (np.add.reduceat(turns, starts) > BUD_TURN)
        & (np.roll(is_neck, 1) | np.roll(is_neck, -1))
    )
    return np.bincount(necked[starts[is_bud] // (points + 1)], minlength=len(outlines))


def _bends(outlines: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed outlines' curvature at each point, and the angle that they turn there."""
    step = np.abs(np.diff(outlines)).mean(1, keepdims=True) + 1e-9
    sigmas = np.maximum(SMOOTHING_PIXELS, SMOOTHING_RADII * radii) / step
    gains = np.exp(-2 * (math.pi * sigmas * np.fft.fftfreq(outlines.shape[1])) ** 2)
    smooth = np.fft.ifft(np.fft.fft(outlines) * gains)
    after = np.roll(smooth, -1, 1) - smooth
    turns = np.angle(after * np.roll(after, 1, 1).conj())
    return turns * radii / (np.abs(after) + 1e-9), turns

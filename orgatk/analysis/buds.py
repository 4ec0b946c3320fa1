"""A count of buds, from the way that an outline bends."""

import math

import numpy as np

# Curvature is in units of that of a disc as large, so that an object's size does not matter.
NECK_CURVATURE = -0.5
"""An outline that nowhere bends inwards so sharply has no buds, however long or angular it is."""
LOBE_CURVATURE = 0.5
"""A lobe is a stretch of outline that bends outwards by more than this."""
BUD_CURVATURE = 1.5
BUD_TURN = math.radians(40)
"""A lobe is a bud if it is so curved on average, and turns so far in all."""
LOBE_REACH, NECK_REACH = 2, 4
"""Over how many points to either side a bend is measured."""


def count_buds(outlines: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """`outlines` is (objects, points) of x + iy, at even steps round each."""
    radii = np.sqrt(areas / math.pi)[:, None]
    smooth = (np.roll(outlines, 1, 1) + 2 * outlines + np.roll(outlines, -1, 1)) / 4 / radii
    necked = np.flatnonzero(_curvature(smooth, NECK_REACH).min(1) < NECK_CURVATURE)
    smooth = smooth[necked]
    curvature = _curvature(smooth, LOBE_REACH)
    # Each outline starts afresh where it bends inwards most, so that no lobe lies across its ends.
    order = (curvature.argmin(1)[:, None] + np.arange(smooth.shape[1])) % smooth.shape[1]
    curvature = np.take_along_axis(curvature, order, 1)
    in_lobe = curvature > LOBE_CURVATURE
    in_lobe[:, 0] = False
    starts = in_lobe & ~np.roll(in_lobe, 1, 1)
    owners, lobes = np.nonzero(starts)[0], starts.cumsum()[in_lobe.ravel()] - 1
    bends, points = np.bincount(lobes, curvature[in_lobe]), np.bincount(lobes)
    steps = np.abs(np.diff(smooth)).mean(1)[owners]
    is_bud = (bends > BUD_CURVATURE * points) & (bends * steps > BUD_TURN)
    return np.bincount(necked[owners[is_bud]], minlength=len(outlines))


def _curvature(outlines: np.ndarray, reach: int) -> np.ndarray:
    before, after = outlines - np.roll(outlines, reach, 1), np.roll(outlines, -reach, 1) - outlines
    return 2 * np.angle(after * before.conj()) / (np.abs(before) + np.abs(after) + 1e-9)

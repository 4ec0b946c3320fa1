"""Lumen and wall, from the light along rays between an object's centre and its outline."""

import numpy as np

from orgatk.imaging.photometer import Photometer

RAYS, RINGS = 16, 24
RING_RADII = np.sqrt((np.arange(RINGS, dtype=np.float32) + 0.5) / RINGS)
"""As shares of a ray. Every ring stands for the same area."""
CORE_RINGS, RIM_RINGS = 12, 7
"""The innermost, which the wall lies outside, and the outermost."""
CLEAR, UNLIT = 0.4, 1.0
"""A spot in a lumen has under this share of the rim's darkness or, in fluorescence, of its glow."""
SPOT_RINGS = 4
"""A spot is the mean of so many along a ray, so that a dense organoid's grain is not clear."""
HOLLOW_CORE = 0.2
"""The share of the core that must be clear. Dead cells may fill the rest."""
WALL_EDGE = 0.8
"""The wall begins this far from the lumen's contrast to its own."""
BRIGHT, GLOWING = 0.1, 2.0
"""By how many backgrounds a rim outshines its own. Between the two lie phase contrast's halos,
which say nothing of a lumen."""
FAINTEST_WALL = 0.02
OVERLAPPED_WEIGHT = 0.01
"""Spots that another object covers count only where a ring has no others."""
LEAST_INSIDE = 0.8
"""Of the rays' length. A bent object's rays run outside it, and say nothing of it."""


def lumen_and_wall(photometer: Photometer, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each object's lumen share and wall darkness, or NaN where the picture does not show them.

    `centres` are x + iy in the image.
    """
    light, cover = _along_rays(photometer, centres)
    backgrounds = photometer.backgrounds.astype(np.float32)
    weights = np.where(cover == 1, np.float32(1), np.float32(OVERLAPPED_WEIGHT))
    contrast = backgrounds[:, None, None] - light
    rings = (contrast * weights).sum(1) / weights.sum(1)
    excess = -rings[:, CORE_RINGS:].mean(1)
    bright, glows = (excess > least * np.abs(backgrounds) for least in (BRIGHT, GLOWING))
    contrast[glows] *= -1
    rings[glows] *= -1
    wall_ring, wall = CORE_RINGS + rings[:, CORE_RINGS:].argmax(1), rings[:, CORE_RINGS:].max(1)

    clear_below = rings[:, -RIM_RINGS:].mean(1) * np.where(glows, UNLIT, CLEAR)
    clear = _core_spots(contrast) < clear_below[:, None, None]
    hollow = np.average(clear, (1, 2), _core_spots(weights)) >= HOLLOW_CORE
    floor = rings[:, :CORE_RINGS].min(1).clip(0)
    edge = floor + WALL_EDGE * (wall - floor)
    in_lumen = (rings < edge[:, None]) & (np.arange(RINGS) < wall_ring[:, None])
    lumen_rings = (in_lumen * np.arange(1, RINGS + 1)).max(1) * hollow

    in_wall = np.arange(RINGS) >= lumen_rings[:, None]
    darkness = np.average(rings, 1, in_wall) / np.where(backgrounds > 0, backgrounds, np.nan)
    sampled = (cover > 0).mean((1, 2)) >= LEAST_INSIDE
    visible = sampled & (glows | ~bright) & (wall > FAINTEST_WALL * np.abs(backgrounds))
    return np.where(visible, lumen_rings / RINGS, np.nan), np.where(
        sampled & ~bright, darkness, np.nan
    )


def _core_spots(along_rays: np.ndarray) -> np.ndarray:
    nth_rings = (along_rays[..., n:CORE_RINGS:SPOT_RINGS] for n in range(SPOT_RINGS))
    return np.mean(list(nth_rings), 0)


def _along_rays(photometer: Photometer, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The light, and the number of outlines that hold the spot, as (objects, RAYS, RINGS)."""
    tile, outlines = photometer.tile, photometer.sheet.outlines
    rays = outlines[:, :: outlines.shape[1] // RAYS] - centres[:, None]

    def nearest(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        spots = lengths.astype(np.float32)[..., None] * RING_RADII
        spots += (starts + 0.5).astype(np.float32)[:, None, None]
        return spots.astype(np.int32)

    x, y = nearest(centres.real - tile.left, rays.real), nearest(centres.imag - tile.top, rays.imag)
    places = y * tile.cover.shape[1] + x
    return tile.grey.take(places), tile.cover.take(places)

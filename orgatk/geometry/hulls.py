"""The convex hulls of many masks at once.

A hull is held as two chains of corners: its top from left to right, and the same of the mask turned
half round. All the masks' chains lie end to end, far apart along x, so one pass serves them all.
"""

from typing import NamedTuple

import numpy as np


class Chains(NamedTuple):
    x: np.ndarray
    """Rising, and offset by each chain's own multiple of `spacing`."""
    y: np.ndarray
    spacing: int

    @property
    def owners(self) -> np.ndarray:
        return (self.x + self.spacing // 2) // self.spacing

    def convex(self) -> "Chains":
        """Without the points that are no corners. Dropping some exposes others."""
        x, y = self.x, self.y
        while True:
            across, down = x[1:] - x[:-1], y[1:] - y[:-1]
            joined = across < self.spacing // 2
            kept = np.ones(len(x), bool)
            kept[1:-1] = down[:-1] * across[1:] < down[1:] * across[:-1]
            kept[1:-1] |= ~(joined[1:] & joined[:-1])
            if len(corners := np.flatnonzero(kept)) == len(x):
                return Chains(x, y, self.spacing)
            x, y = x.take(corners), y.take(corners)

    def around_pixels(self) -> "Chains":
        """From pixels' centres to the hull of the middles of their edges, in half pixels."""
        centres = self.convex()
        x, y = 2 * centres.x[:, None] + (-1, 0, 1), 2 * centres.y[:, None] + (0, -1, 0)
        x, y = x.ravel(), y.ravel()
        distinct = np.flatnonzero(np.diff(x, prepend=x[0] - 1))
        return Chains(x[distinct], np.minimum.reduceat(y, distinct), 2 * self.spacing).convex()


class Hulls(NamedTuple):
    area: np.ndarray
    """The pixels whose centres are inside."""
    greatest_width: np.ndarray
    least_width: np.ndarray


def hulls_of(owners: np.ndarray, x: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> Hulls:
    """From each mask's first and last pixel in every column that holds any, from column 0 on."""
    count, spacing = int(owners[-1]) + 1, 4 * (int(x.max()) + 2)
    widths = np.maximum.reduceat(x, np.searchsorted(owners, np.arange(count))) + 1

    def chains(owners: np.ndarray, x: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> Chains:
        places = (owners + 1) * spacing + x
        return Chains(np.append(-places[::-1], places), np.append(-bottom[::-1], top), spacing)

    hull = chains(owners, x, top, bottom).around_pixels()
    owners = np.repeat(np.arange(count), widths)
    x = np.arange(len(owners)) - (widths.cumsum() - widths)[owners]
    columns = chains(owners, x, x, x).x
    edge = np.ceil(np.interp(2 * columns, hull.x, hull.y) / 2 - 1e-9).astype(int)
    top, bottom = edge[len(x) :], -edge[len(x) - 1 :: -1]
    full = np.flatnonzero(top <= bottom)
    area = np.bincount(owners[full], (bottom - top + 1)[full])
    # As in regionprops, the widths are those of the pixels inside the hull.
    greatest, least = _calipers(chains(owners[full], x[full], top[full], bottom[full]))
    return Hulls(area, greatest, np.minimum(least, widths))


def _calipers(pixels: Chains) -> tuple[np.ndarray, np.ndarray]:
    """Each edge faces the corner of the opposite chain at which that passes the same slope."""
    hull = pixels.around_pixels()
    owners = hull.owners
    corners = (hull.x - owners * hull.spacing + 1j * hull.y) / 2
    edges = np.diff(corners, append=corners[-1])
    is_edge = np.diff(owners, append=0) == 0
    # Angles rise along a chain, and its last corner is given one past them all.
    angles = np.where(is_edge, np.angle(edges), 2)
    facing = np.searchsorted(8 * owners + angles, -8 * owners + angles - 1e-9)
    chords = -corners[facing] - corners
    lengths = np.maximum(np.abs(chords), np.abs(chords - edges * is_edge))
    heights = np.where(is_edge, (chords * np.exp(-1j * angles)).imag, np.inf)
    starts = np.flatnonzero(np.diff(owners, prepend=0))
    greatest, least = np.maximum.reduceat(lengths, starts), np.minimum.reduceat(heights, starts)
    half = len(starts) // 2
    return np.maximum(greatest, greatest[::-1])[half:], np.minimum(least, least[::-1])[half:]

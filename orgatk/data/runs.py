"""Masks as runs of pixels down an image's columns, which is how files hold them.

Runs are (n, 2): where each starts and ends, counting pixels column by column from the corner.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from orgatk.data.mask import Mask

MASK_SPACING = 2.0**30
"""More than an image has pixels, so that many masks' runs can be laid end to end."""
PAIRS_AT_ONCE = 4000


class RunMask(Mask):
    """Its pixels are made only if they are asked for. Scoring and merging never do."""

    runs: np.ndarray
    image_height: int

    def __init__(
        self, runs: np.ndarray, image_height: int, box: tuple[int, ...], area: int
    ) -> None:
        own = self.__dict__
        own["runs"], own["image_height"], own["area"] = runs, image_height, area
        own["box"], own["x"], own["y"] = box, box[0], box[1]

    @cached_property
    def pixels(self) -> np.ndarray:
        height, width = self.shape
        columns, rows = np.divmod(self.runs - (0, 1), self.image_height)
        local = ((columns - self.x) * height + rows - self.y + (0, 1)).ravel()
        lengths = np.diff(np.concatenate([[0], local, [width * height]]))
        flags = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
        return np.ascontiguousarray(flags.reshape(width, height).T)


def runs_of(mask: Mask, image_height: int) -> np.ndarray:
    if isinstance(mask, RunMask) and mask.image_height == image_height:
        return mask.runs
    height, width = mask.shape
    padded = np.zeros((width, height + 1), bool)
    padded[:, :-1] = mask.pixels.T
    edges = padded.ravel()
    edges[1:] ^= edges[:-1]
    columns, rows = np.divmod(np.flatnonzero(edges), height + 1)
    changes = (columns + mask.x) * image_height + rows + mask.y
    if height == image_height:  # The foot of one column meets the head of the next.
        changes, repeats = np.unique(changes, return_counts=True)
        changes = changes[repeats == 1]
    return changes.reshape(-1, 2)


def shared_by_pairs(
    first: Sequence[np.ndarray], second: Sequence[np.ndarray], i: np.ndarray, j: np.ndarray
) -> np.ndarray:
    """The pixels that the runs `first[i]` and `second[j]` have in common, for many pairs."""
    shared = np.zeros(len(i), np.int64)
    for start in range(0, len(i), PAIRS_AT_ONCE):
        part = slice(start, start + PAIRS_AT_ONCE)
        others, places = np.unique(j[part], return_inverse=True)
        bounds, _ = _laid_out([second[n] for n in others.tolist()], np.arange(len(others)))
        queries, starts = _laid_out([first[n] for n in i[part].tolist()], places)
        # How much of the others lies before each position rises by one a pixel inside their runs.
        steps = np.diff(bounds, prepend=0)
        steps[::2] = 0
        before = np.interp(queries, bounds, steps.cumsum())
        shared[part] = np.add.reduceat(before[1::2] - before[::2], starts).round()
    return shared


def unions(runs: list[np.ndarray], groups: np.ndarray) -> list[np.ndarray]:
    """The runs of each group's masks together. Groups count up from 0, and none is empty."""
    laid = _laid_out(runs, groups)[0].reshape(-1, 2)
    starts, ends = np.sort(laid[:, 0]), np.sort(laid[:, 1])
    gaps = starts[1:] > ends[:-1]
    joined = np.column_stack([starts[np.append(True, gaps)], ends[np.append(gaps, True)]])
    firsts = np.searchsorted(joined[:, 0], MASK_SPACING * np.arange(1, groups[-1] + 1))
    return np.split(joined % MASK_SPACING, firsts)


def _laid_out(runs: list[np.ndarray], places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the bounds, each mask's moved to its place, and the index of each mask's first run."""
    counts = np.fromiter(map(len, runs), int, len(runs))
    bounds = np.concatenate(runs).ravel() + np.repeat(places * MASK_SPACING, 2 * counts)
    return bounds, counts.cumsum() - counts

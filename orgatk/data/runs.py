"""Masks as runs of pixels down an image's columns, which is how files hold them.

Runs are (n, 2): where each starts and ends, counting pixels column by column from the corner.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from orgatk.data.mask import Mask, areas_of, boxes_of

MASK_SPACING = 2.0**30
"""More than an image has pixels, so that many masks' runs can be laid end to end."""
RUNS_AT_ONCE = 30_000
"""Few enough that the arrays of one step stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class RunTable:
    """Many masks, with no object for each. All arrays but `runs` have a row for each mask."""

    runs: np.ndarray
    firsts: np.ndarray
    counts: np.ndarray
    """A mask has so many runs, from its first on."""
    image_heights: np.ndarray
    boxes: np.ndarray
    areas: np.ndarray

    @classmethod
    def of(cls, masks: Sequence[Mask], image_heights: np.ndarray) -> "RunTable":
        stored = [mask for mask in masks if type(mask) is RunMask]
        tables = list(dict.fromkeys(mask.table for mask in stored))
        # Joining the tables copies all their rows, which pays only if many of them are wanted.
        if stored and len(stored) == len(masks) and sum(map(len, tables)) <= 4 * len(masks):
            table = cls._holding(stored, tables)
            if (table.image_heights == image_heights).all():
                return table
        each = list(map(runs_of, masks, image_heights.tolist()))
        runs = np.concatenate([np.empty((0, 2), np.int32), *each], dtype=np.int32)
        counts = np.fromiter(map(len, each), int, len(each))
        firsts = counts.cumsum() - counts
        return cls(runs, firsts, counts, image_heights, boxes_of(masks), areas_of(masks))

    @classmethod
    def _holding(cls, masks: Sequence["RunMask"], tables: Sequence["RunTable"]) -> "RunTable":
        """The rows of the tables that these masks are in already."""
        starts = dict(zip(tables, itertools.accumulate(map(len, tables), initial=0), strict=False))
        rows = np.array([starts[mask.table] + mask.row for mask in masks])
        if len(tables) == 1:
            return tables[0][rows]
        whole = cls(*(np.concatenate([getattr(t, f.name) for t in tables]) for f in fields(cls)))
        return replace(whole, firsts=whole.counts.cumsum() - whole.counts)[rows]

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: np.ndarray | slice) -> "RunTable":
        columns = self.firsts, self.counts, self.image_heights, self.boxes, self.areas
        return RunTable(self.runs, *(column[rows] for column in columns))

    def gathered(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The runs of these masks, one mask after another."""
        counts = self.counts[rows]
        places = np.repeat(self.firsts[rows] - (counts.cumsum() - counts), counts)
        places += np.arange(len(places))
        return self.runs.take(places, axis=0)

    @cached_property
    def _runs_in_boxes(self) -> np.ndarray:
        """Counted from the corner of each mask's box, as if that were the image."""
        left, top, _, bottom = (np.repeat(side, self.counts) for side in self.boxes.T)
        heights = np.repeat(self.image_heights, self.counts)
        columns = self.runs[:, 0] // heights
        shifts = columns * heights + top - (columns - left) * (bottom - top)
        return self.runs - shifts.astype(np.int32)[:, None]


class RunMask(Mask):
    """A row of a whole table. Its pixels are made only if asked for, which scoring never does."""

    __setattr__ = object.__setattr__  # A frozen class is several times as slow to make.

    def __init__(self, table: RunTable, row: int) -> None:
        self.table, self.row = table, row

    @property
    def x(self) -> int:
        return self.box[0]

    @property
    def y(self) -> int:
        return self.box[1]

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        return tuple(self.table.boxes[self.row].tolist())

    @cached_property
    def area(self) -> int:
        return self.table.areas.item(self.row)

    @cached_property
    def pixels(self) -> np.ndarray:
        height, width = self.shape
        bounds = self.table._runs_in_boxes[self.own_runs].ravel()
        return np.ascontiguousarray(painted(bounds, width * height).reshape(width, height).T)

    @property
    def own_runs(self) -> slice:
        first = self.table.firsts.item(self.row)
        return slice(first, first + self.table.counts.item(self.row))


def painted(bounds: np.ndarray, length: int) -> np.ndarray:
    """So many flags, which start as False and change at each of the sorted bounds."""
    steps = np.empty(len(bounds) + 1, np.intp)
    steps[:-1], steps[-1] = bounds, length
    steps[1:] -= bounds
    flags = np.zeros(len(steps), bool)
    flags[1::2] = True
    return flags.repeat(steps)


def runs_of(mask: Mask, image_height: int) -> np.ndarray:
    if isinstance(mask, RunMask) and mask.table.image_heights[mask.row] == image_height:
        return mask.table.runs[mask.own_runs]
    height, width = mask.pixels.shape
    padded = np.zeros((width, height + 2), bool)
    padded[:, 1:-1] = mask.pixels.T
    columns, rows = (padded[:, 1:] != padded[:, :-1]).nonzero()
    changes = columns * image_height + rows + (mask.x * image_height + mask.y)
    if height == image_height:  # The foot of one column meets the head of the next.
        changes, repeats = np.unique(changes, return_counts=True)
        changes = changes[repeats == 1]
    return changes.reshape(-1, 2)


def shared_by_pairs(first: RunTable, second: RunTable, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """The pixels that the masks `first[i]` and `second[j]` have in common, for many pairs."""
    shared = np.zeros(len(i), np.int64)
    for part in batches(first.counts[i] + second.counts[j], 2 * RUNS_AT_ONCE):
        others, places = np.unique(j[part], return_inverse=True)
        bounds = _laid_out(second, others, np.arange(len(others)))
        queries = _laid_out(first, i[part], places)
        # How much of the others lies before each position rises by one a pixel inside their runs.
        covered = np.zeros(len(bounds) + 1)
        covered[1::2] = covered[2::2] = (bounds[1::2] - bounds[::2]).cumsum()
        before, counts = np.interp(queries, bounds, covered[:-1]), first.counts[i[part]]
        shared[part] = np.add.reduceat(before[1::2] - before[::2], counts.cumsum() - counts).round()
    return shared


def union_areas(table: RunTable, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The pixels in any of each group's masks. Groups count up from 0."""
    bounds = _laid_out(table, rows, groups)
    starts, ends = np.sort(bounds[::2]), np.sort(bounds[1::2])
    starts[1:] = np.maximum(starts[1:], ends[:-1])
    return np.bincount((ends / MASK_SPACING).astype(int), ends - starts)


def batches(costs: np.ndarray, budget: int) -> Iterator[slice]:
    """Stretches of a list that each cost about so much, or hold one thing that costs more."""
    cuts = np.flatnonzero(np.diff(costs.cumsum() // budget, prepend=-1))
    return itertools.starmap(slice, itertools.pairwise([*cuts.tolist(), len(costs)]))


def _laid_out(table: RunTable, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The bounds of these masks' runs, with each mask moved to its place."""
    bounds = np.repeat(places * MASK_SPACING, 2 * table.counts[rows])
    bounds += table.gathered(rows).ravel()
    return bounds

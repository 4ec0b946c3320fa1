"""How one image's masks cover it, from their runs alone."""

import numpy as np

from orgatk.data.runs import RUNS_AT_ONCE, RunTable, batches


def covered_area(masks: RunTable) -> int:
    """The pixels that are in any mask."""
    starts, ends = _covered(masks, 1)
    return int((ends - starts).sum())


def overlapped_shares(masks: RunTable) -> np.ndarray:
    """The share of each mask's area that any other mask covers."""
    starts, ends = _covered(masks, 2)
    starts, ends = np.append(np.int32(0), starts), np.append(np.int32(0), ends)
    up_to_ends, overlapped = (ends - starts).cumsum(), np.zeros(len(masks))
    for part in batches(masks.counts, RUNS_AT_ONCE):
        runs, counts = masks.gathered(part), masks.counts[part]
        last = np.searchsorted(starts, runs, "right") - 1
        before = up_to_ends[last] - np.maximum(ends[last] - runs, 0)
        overlapped[part] = np.add.reduceat(before[:, 1] - before[:, 0], counts.cumsum() - counts)
    return overlapped / np.maximum(masks.areas, 1)


def cover_counts(masks: RunTable, height: int, width: int) -> np.ndarray:
    """(height, width): how many masks hold each pixel."""
    runs, steps = masks.gathered(), np.zeros(width * height + 1, np.uint8)
    np.add.at(steps, runs[:, 0], np.uint8(1))
    np.subtract.at(steps, runs[:, 1], np.uint8(1))
    return np.cumsum(steps, out=steps)[:-1].reshape(width, height).T


def _covered(masks: RunTable, times: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends, in order, of the stretches that at least so many masks hold."""
    starts, ends = map(np.sort, masks.gathered().T)
    # Once the nth run has started, that many are open until the (n - times + 1)th has ended.
    starts, ends = starts[times - 1 :], ends[: len(ends) - times + 1]
    starts[1:] = np.maximum(starts[1:], ends[:-1])
    return starts[starts < ends], ends[starts < ends]

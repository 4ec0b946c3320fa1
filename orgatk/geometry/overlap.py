"""How masks overlap one another. Only neighbours are compared, so time follows their number."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orgatk.data.mask import Mask, areas_of, boxes_of

SEVERE_SHARE = 1 / 3


class Pairs(NamedTuple):
    """Indices into two lists, sorted by the first and then the second, and pixels in common."""

    first: np.ndarray
    second: np.ndarray
    shared: np.ndarray


def overlapping_pairs(first: Sequence[Mask], second: Sequence[Mask]) -> Pairs:
    """Every mask of `first` with every mask of `second` that it shares a pixel with."""
    i, j = meeting_boxes(boxes_of(first), boxes_of(second))
    areas = (first[a].shared_area(second[b]) for a, b in zip(i.tolist(), j.tolist(), strict=True))
    shared = np.fromiter(areas, np.int64, len(i))
    return Pairs(i[shared > 0], j[shared > 0], shared[shared > 0])


def shared_areas(first: Sequence[Mask], second: Sequence[Mask]) -> np.ndarray:
    """Pixels in common, as (len(first), len(second)). Long lists need `overlapping_pairs`."""
    pairs = overlapping_pairs(first, second)
    shared = np.zeros((len(first), len(second)), np.int64)
    shared[pairs.first, pairs.second] = pairs.shared
    return shared


def ious(first: Sequence[Mask], second: Sequence[Mask]) -> np.ndarray:
    shared = shared_areas(first, second)
    return shared / np.maximum(areas_of(first)[:, None] + areas_of(second) - shared, 1)


def distinct(masks: Sequence[Mask], max_iou: float) -> list[int]:
    """Indices of the masks that do not repeat an earlier one that was itself kept."""
    areas, boxes = areas_of(masks), boxes_of(masks)
    i, j = meeting_boxes(boxes, boxes)
    # The boxes bound the shared area, which rules out most pairs without reading a pixel.
    at_most, share = shared_by_boxes(boxes, i, j), max_iou / (1 + max_iou)
    possible = (j < i) & (at_most > share * (areas[i] + areas[j]))
    repeats: set[int] = set()
    for index, earlier in _grouped(i[possible], j[possible]).items():
        mask, rivals = masks[index], (masks[other] for other in earlier if other not in repeats)
        if any(mask.shared_area(rival) > share * (mask.area + rival.area) for rival in rivals):
            repeats.add(index)
    return [index for index in range(len(masks)) if index not in repeats]


def meeting_boxes(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted pairs of indices at which (n, 4) and (m, 4) whole-pixel boxes overlap."""
    if len(first) * len(second) <= 64**2:
        i, j = np.indices((len(first), len(second))).reshape(2, -1)
    else:
        i, j = _sharing_a_cell(first, second)
    meet = np.minimum(*_shared_sides(first.take(i, axis=0), second.take(j, axis=0))) > 0
    return i[meet], j[meet]


def shared_by_boxes(boxes: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """The pixels in both `boxes[i]` and `boxes[j]`, which must meet."""
    width, height = _shared_sides(boxes.take(i, axis=0), boxes.take(j, axis=0))
    return width * height


def _shared_sides(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    a, b = first.T, second.T
    return [np.minimum(a[axis + 2], b[axis + 2]) - np.maximum(a[axis], b[axis]) for axis in (0, 1)]


def _sharing_a_cell(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On a grid whose cells are as large as the mean box, so that the mean box is in a few."""
    sides = np.concatenate([first.T, second.T], axis=1)
    cell = int(np.sqrt(np.mean(np.maximum(sides[2] - sides[0], sides[3] - sides[1]) ** 2))) + 1
    left, top, right, bottom = (sides - sides.min()) // cell
    heights, rows = bottom - top + 1, bottom.max() + 1
    box, place = counting_up((right - left + 1) * heights)
    across, down = np.divmod(place, heights[box])
    cells = (left * rows + top)[box] + across * rows + down

    split = np.searchsorted(box, len(first))
    by_cell = split + np.argsort(cells[split:])
    start, end = (np.searchsorted(cells[by_cell], cells[:split], s) for s in ("left", "right"))
    entry, place = counting_up(end - start)
    i, j = box[entry], box[by_cell[start[entry] + place]] - len(first)
    pairs = np.sort(i * len(second) + j)
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(second))


def counting_up(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts of [2, 3] give [0, 0, 1, 1, 1] and [0, 1, 0, 1, 2]."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]


def _grouped(keys: np.ndarray, values: np.ndarray) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for key, value in zip(keys.tolist(), values.tolist(), strict=True):
        groups[key].append(value)
    return groups

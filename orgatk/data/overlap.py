"""How masks overlap one another."""

from collections.abc import Sequence

import numpy as np

from orgatk.data.mask import Mask, boxes_of

SEVERE_SHARE = 1 / 3


def areas_of(masks: Sequence[Mask]) -> np.ndarray:
    return np.array([mask.area for mask in masks], np.int64)


def shared_areas(first: Sequence[Mask], second: Sequence[Mask]) -> np.ndarray:
    """Pixels in common, as (len(first), len(second))."""
    a, b = boxes_of(first)[:, None], boxes_of(second)[None]
    boxes_meet = ((a[..., :2] < b[..., 2:]) & (b[..., :2] < a[..., 2:])).all(-1)
    shared = np.zeros(boxes_meet.shape, np.int64)
    for i, j in np.argwhere(boxes_meet).tolist():
        shared[i, j] = first[i].shared_area(second[j])
    return shared


def iou_from(shared: np.ndarray, first_areas: np.ndarray, second_areas: np.ndarray) -> np.ndarray:
    return shared / np.maximum(first_areas[:, None] + second_areas - shared, 1)


def ious(first: Sequence[Mask], second: Sequence[Mask]) -> np.ndarray:
    return iou_from(shared_areas(first, second), areas_of(first), areas_of(second))


def overlapped_shares(masks: Sequence[Mask]) -> np.ndarray:
    """The share of each mask's area that any other mask covers."""
    touching = shared_areas(masks, masks) > 0
    np.fill_diagonal(touching, False)
    shares = np.zeros(len(masks))
    for index in np.flatnonzero(touching.any(1)).tolist():
        others = Mask.union([masks[other] for other in np.flatnonzero(touching[index]).tolist()])
        shares[index] = masks[index].shared_area(others) / masks[index].area
    return shares


def distinct(masks: Sequence[Mask], max_iou: float) -> list[int]:
    """Indices of the masks that do not repeat an earlier one that was itself kept."""
    areas, boxes = areas_of(masks), boxes_of(masks)
    kept: list[int] = []
    for index, mask in enumerate(masks):
        # The boxes bound the shared area, which rules out most pairs without reading a pixel.
        sides = np.minimum(boxes[kept, 2:], mask.box[2:]) - np.maximum(
            boxes[kept, :2], mask.box[:2]
        )
        needed = (areas[kept] + mask.area) * max_iou / (1 + max_iou)
        rivals = np.flatnonzero(sides.clip(0).prod(1) > needed)
        if all(mask.shared_area(masks[kept[rival]]) <= needed[rival] for rival in rivals):
            kept.append(index)
    return kept

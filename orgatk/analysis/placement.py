"""Size and place crops so that they hold objects whole, and cut few."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from orgatk.data.footprint import Box

LEAST_SIDE = 160
LARGE_ACROSS, LARGEST_ACROSS = 4, 1.5
"""How many of a field's large objects would fit along a crop's side, and of its largest."""
NEARLY_WHOLE = 0.6
"""A crop of this share of a field would leave only strips, so the field stays whole."""
STRETCHES = 0.6, 0.72, 0.85, 1, 1.15, 1.3, 1.5
"""Each side may give this much, to let the edges pass between objects."""
PLACES = 128
"""Along each axis."""
CLEARANCE = 0.04
"""Of an object's length, since its true outline may lie outside the one that was found."""
CUT_COST = 2
"""An object that is cut loses this many times what it would earn whole."""


@dataclass(frozen=True)
class Landmarks:
    """What a picture seems to hold."""

    boxes: np.ndarray
    """(n, 4): left, top, right and bottom."""
    belief: np.ndarray
    """From 0 to 1, that each is an object."""
    interest: np.ndarray
    """From 0 to 1, in having each labelled."""

    @classmethod
    def certain(cls, boxes: np.ndarray) -> "Landmarks":
        return cls(boxes, np.ones(len(boxes)), np.ones(len(boxes)))

    @property
    def lengths(self) -> np.ndarray:
        return (self.boxes[:, 2:] - self.boxes[:, :2]).max(1)

    @property
    def sure(self) -> np.ndarray:
        return self.belief >= 1


def fitting_sides(landmarks: Landmarks, area: Box, objects: int) -> list[int]:
    """Those for a crop of about so many `objects`, with room for the large ones."""
    width, height = area[2] - area[0], area[3] - area[1]
    boxes, lengths = landmarks.boxes[landmarks.sure], landmarks.lengths[landmarks.sure]
    if len(boxes) <= objects:
        return [max(width, height)]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    some = centres[:: len(centres) // 200 + 1]
    reaches = np.sort(np.abs(some[:, None] - centres).max(2))[:, objects]
    side = max(
        2 * np.percentile(reaches, 10),  # Crops are drawn to where the objects are dense.
        LARGE_ACROSS * np.percentile(lengths, 90),
        LARGEST_ACROSS * lengths.max(),
        LEAST_SIDE,
    )
    if min(side, width) * min(side, height) >= NEARLY_WHOLE * width * height:
        return [max(width, height)]
    return [round(side * stretch) for stretch in STRETCHES]


def placed(
    landmarks: Landmarks, area: Box, sides: Sequence[int], objects: int, taken: Sequence[Box] = ()
) -> Iterator[tuple[Box, bool]]:
    """Crops of `area`, the best first, each beside whether it earns more than it loses.

    They meet neither one another nor what is `taken`. Each holds the centre of a landmark, if
    there are any. A crop earns nothing by holding more than so many `objects`.
    """
    crops = _Crops(_spans(area[0], area[2], sides), _spans(area[1], area[3], sides))
    boxes, lengths = landmarks.boxes, landmarks.lengths
    padded = boxes + np.outer(2 + CLEARANCE * lengths, (-1, -1, 1, 1))
    # No crop is to blame for the area's own edge.
    padded = padded.clip(np.tile(area[:2], 2), np.tile(area[2:], 2))
    weights = landmarks.belief * lengths
    whole = crops.holding(padded, weights)
    cut = crops.meeting(padded, weights) - whole
    earned = crops.holding(padded, weights * landmarks.interest)
    merit = (earned - CUT_COST * cut) / np.maximum(crops.meeting(boxes, landmarks.sure), objects)

    centres = np.tile((boxes[:, :2] + boxes[:, 2:]) / 2, 2)
    free = crops.meeting(np.reshape(taken, (-1, 4)), 1) == 0
    if len(boxes):
        free &= crops.holding(centres, landmarks.sure if landmarks.sure.any() else 1) > 0
    while free.any():
        best = np.unravel_index(np.where(free, merit, -np.inf).argmax(), merit.shape)
        (left, right), (top, bottom) = crops.across[best[0]].tolist(), crops.down[best[1]].tolist()
        yield (left, top, right, bottom), bool(whole[best] > CUT_COST * cut[best])
        free &= crops.meeting(np.array([[left, top, right, bottom]]), 1) == 0


def _spans(start: int, end: int, sides: Sequence[int]) -> np.ndarray:
    """(n, 2): where a crop may start and end along one axis."""
    spans = [
        np.linspace(start, end - side, PLACES).round()[:, None] + (0, side)
        for side in np.minimum(sides, end - start)
    ]
    return np.unique(np.concatenate(spans), axis=0).astype(int)


@dataclass(frozen=True)
class _Crops:
    """Every pair of a span across and a span down. A sum over boxes is then a matrix product."""

    across: np.ndarray
    down: np.ndarray

    def holding(self, boxes: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        """For each crop, the weight of the boxes that lie wholly in it."""
        left, top, right, bottom = boxes.T
        across = (self.across[:, :1] <= left) & (right <= self.across[:, 1:])
        down = (self.down[:, :1] <= top) & (bottom <= self.down[:, 1:])
        return (across * weights).astype(float) @ down.T

    def meeting(self, boxes: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        """For each crop, the weight of the boxes that have a pixel in it."""
        # It meets a box if it starts before the box's last pixel, and ends after its first.
        return self.holding(boxes[:, [2, 3, 0, 1]] + (-1, -1, 1, 1), weights)

"""Objects as tracking sees them: a place and a radius, and how sure each is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orgatk.data.mask import Mask, boxes_of
from orgatk.geometry.overlap import areas_of, meeting_boxes

CUT_PLACE_SPREAD, CUT_SIZE_SPREAD = 0.25, 0.15
"""How far off the place and radius of an object at the border may be, as shares of the radius."""


@dataclass(frozen=True)
class Spots:
    places: np.ndarray
    """As x + iy, so that a turn is a product."""
    radii: np.ndarray
    place_variances: np.ndarray
    """Along each axis, in square pixels."""
    size_variances: np.ndarray
    """Of the radius's logarithm."""

    @classmethod
    def of(cls, masks: Sequence[Mask], height: int, width: int) -> "Spots":
        """An object that the border cuts is completed, as if it were round."""
        boxes = boxes_of(masks)
        low, high = boxes[:, :2], boxes[:, 2:]
        cut_low, cut_high = low <= 0, high >= (width, height)
        cut = (cut_low | cut_high).any(1)
        radii = np.sqrt(np.maximum(areas_of(masks), 1) / np.pi)
        radii = np.where(cut, np.maximum(radii, (high - low).max(1) / 2), radii)
        hidden = np.maximum(radii[:, None] - (high - low) / 2, 0)
        x, y = ((low + high) / 2 + hidden * cut_high - hidden * cut_low).T
        place_spreads = np.where(cut, CUT_PLACE_SPREAD * radii, 0)
        size_spreads = np.where(cut, CUT_SIZE_SPREAD, 0)
        return cls(x + 1j * y, radii, place_spreads**2, size_spreads**2)

    def __len__(self) -> int:
        return len(self.radii)

    def __getitem__(self, index: np.ndarray) -> "Spots":
        return Spots(*(column[index] for column in self._columns))

    def __add__(self, others: "Spots") -> "Spots":
        return Spots(*map(np.concatenate, zip(self._columns, others._columns, strict=True)))

    @cached_property
    def typical_radius(self) -> float:
        return middle(self.radii) if len(self) else 1.0

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.places, self.radii, self.place_variances, self.size_variances


def middle(values: np.ndarray) -> float:
    """The median, in a fifth of NumPy's time for the short lists of one frame."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def neighbours(
    first: np.ndarray, first_reach: np.ndarray, second: np.ndarray, second_reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of indices at which two lists' places are within their reaches of each other."""
    i, j = meeting_boxes(_boxes(first, first_reach), _boxes(second, second_reach))
    near = np.abs(first[i] - second[j]) <= first_reach[i] + second_reach[j]
    return i[near], j[near]


def _boxes(places: np.ndarray, reach: np.ndarray) -> np.ndarray:
    x, y, reach = places.real, places.imag, reach + 1
    return np.array([x - reach, y - reach, x + reach, y + reach]).T.astype(np.int64)

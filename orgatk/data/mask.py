"""A mask as a crop and its offset, so that memory follows an object's area."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import cv2
import numpy as np

THIN_FILL = 0.3
"""The share of a square on its longer side under which an object is long and thin."""


@dataclass(frozen=True, eq=False)
class Mask:
    """`pixels` is (height, width) bool, with its top left corner at column `x`, row `y`."""

    pixels: np.ndarray
    x: int
    y: int

    def __repr__(self) -> str:
        return f"<Mask of {self.area} pixels in {tuple(map(int, self.box))}>"

    @classmethod
    def empty(cls) -> "Mask":
        return cls(np.zeros((0, 0), bool), 0, 0)

    @classmethod
    def trimmed(cls, pixels: np.ndarray, x: int = 0, y: int = 0) -> "Mask":
        flags = np.ascontiguousarray(pixels, bool)
        left, top, width, height = cv2.boundingRect(flags.view(np.uint8))
        if not width:
            return cls.empty()
        return cls(flags[top : top + height, left : left + width].copy(), x + left, y + top)

    @classmethod
    def union(cls, masks: Sequence["Mask"]) -> "Mask":
        masks = [mask for mask in masks if mask.area]
        if len(masks) < 2:
            return masks[0] if masks else cls.empty()
        boxes = boxes_of(masks)
        (left, top), (right, bottom) = boxes[:, :2].min(0), boxes[:, 2:].max(0)
        crops = [mask.within(left, top, right, bottom) for mask in masks]
        return cls.trimmed(np.logical_or.reduce(crops), int(left), int(top))

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, at pixel corners."""
        height, width = self.pixels.shape
        return self.x, self.y, self.x + width, self.y + height

    @property
    def shape(self) -> tuple[int, int]:
        left, top, right, bottom = self.box
        return bottom - top, right - left

    @property
    def centre(self) -> np.ndarray:
        """The middle of the box, as (x, y)."""
        return np.reshape(self.box, (2, 2)).mean(0)

    @property
    def centroid(self) -> np.ndarray:
        """The centre of mass, as (x, y) from the image's corner."""
        rows, columns = np.nonzero(self.pixels)
        return np.array([self.x + columns.mean(), self.y + rows.mean()]) + 0.5

    @property
    def extent(self) -> float:
        """The side of a square as large as the box."""
        return math.sqrt(math.prod(self.shape))

    @property
    def length(self) -> int:
        """The longer side of the box."""
        return max(self.pixels.shape)

    @property
    def diameter(self) -> float:
        """That of a disc as large."""
        return 2 * math.sqrt(self.area / math.pi)

    @property
    def is_thin(self) -> bool:
        return self.area < THIN_FILL * self.length**2

    @property
    def slices(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)

    def is_inside(self, height: int, width: int, margin: int = 2) -> bool:
        """Whether it keeps clear of an image's border, and so is not cut by it."""
        left, top, right, bottom = self.box
        return min(left, top, width - right, height - bottom) > margin

    def within(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """The mask as it shows through a window of the image."""
        window = np.zeros((bottom - top, right - left), bool)
        own = self.box
        x0, y0, x1, y1 = (
            max(left, own[0]),
            max(top, own[1]),
            min(right, own[2]),
            min(bottom, own[3]),
        )
        if x0 < x1 and y0 < y1:
            window[y0 - top : y1 - top, x0 - left : x1 - left] = self._crop(x0, y0, x1, y1)
        return window

    def cut_to(self, height: int, width: int) -> "Mask":
        """The part that is inside an image."""
        left, top = max(self.x, 0), max(self.y, 0)
        right, bottom = max(min(self.box[2], width), left), max(min(self.box[3], height), top)
        return Mask.trimmed(self.within(left, top, right, bottom), left, top)

    def without(self, other: "Mask") -> "Mask":
        return Mask.trimmed(self.pixels & ~other.within(*self.box), self.x, self.y)

    def without_fragments(self, least: int) -> "Mask":
        """Without the connected parts of under `least` pixels."""
        if least <= 1 or not self.area:
            return self
        _, parts, stats, _ = cv2.connectedComponentsWithStats(self.pixels.astype(np.uint8))
        large = stats[:, cv2.CC_STAT_AREA] >= least
        if large[1:].all():
            return self
        return Mask.trimmed(large[parts.astype(int)] & self.pixels, self.x, self.y)

    def shared_area(self, other: "Mask") -> int:
        a, b = self.box, other.box
        box = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
        if box[0] >= box[2] or box[1] >= box[3]:
            return 0
        return int(np.count_nonzero(self._crop(*box) & other._crop(*box)))

    def iou(self, other: "Mask") -> float:
        shared = self.shared_area(other)
        return shared and shared / (self.area + other.area - shared)

    def _crop(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        return self.pixels[top - self.y : bottom - self.y, left - self.x : right - self.x]


def areas_of(masks: Sequence[Mask]) -> np.ndarray:
    return np.array([mask.area for mask in masks], np.int64)


def boxes_of(masks: Sequence[Mask]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(mask.box for mask in masks), np.int64).reshape(-1, 4)

"""Masks to and from a label image, in which each object has a value and the background is 0."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy

from orgatk import limits
from orgatk.data.mask import Mask


def connected_parts(pixels: np.ndarray) -> Iterator[Mask]:
    return _masks(*scipy.ndimage.label(pixels, np.ones((3, 3))))


def regions(values: np.ndarray) -> Iterator[tuple[int, Mask]]:
    """Each value over 0, beside the pixels that have it."""
    distinct = np.union1d(values[values > 0], [0])
    masks = _masks(np.searchsorted(distinct, values), len(distinct) - 1)
    return zip(map(int, distinct[1:]), masks, strict=True)


def label_image(numbered: Iterable[tuple[int, Mask]], size: tuple[int, int]) -> np.ndarray:
    """A shared pixel goes to the smaller object, so that few vanish."""
    largest_first = sorted(numbered, key=lambda pair: -pair[1].area)
    highest = max((value for value, _ in largest_first), default=0)
    values = np.zeros(size, np.promote_types(np.min_scalar_type(highest), np.uint16))
    for value, mask in largest_first:
        values[mask.slices][mask.pixels] = value
    return values


def _masks(numbers: np.ndarray, count: int) -> Iterator[Mask]:
    limits.require_at_most(count, limits.OBJECTS, "objects")
    boxes = scipy.ndimage.find_objects(numbers) if count else []
    spans = sum((rows.stop - rows.start) * (cols.stop - cols.start) for rows, cols in boxes)
    limits.require_at_most(spans, limits.MASK_PIXELS, "mask pixels")
    for number, (rows, columns) in enumerate(boxes, 1):
        yield Mask(numbers[rows, columns] == number, columns.start, rows.start)

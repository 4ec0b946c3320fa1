"""COCO segmentations to and from masks, many at a time and without making their pixels.

An RLE is the lengths of the gaps and runs in turn. In its text, each length from the fourth on
is given as the change from the one two back, in characters of five bits, the lowest first.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from orgatk import limits
from orgatk.data.mask import Mask
from orgatk.data.runs import RunMask, RunTable
from orgatk.geometry.overlap import counting_up

MASKS_AT_ONCE = 1000
LONGEST_NUMBER = 7
"""In characters."""
ZERO, BITS, GOES_ON = ord("0"), 5, 0x20
NOT_THE_IMAGE = "its RLE does not add up to the image's size"


def compressed(segmentation: Any, height: int, width: int) -> bytes:
    """Polygons, or an RLE of either kind, as RLE text. Raises ValueError where it is malformed."""
    if isinstance(segmentation, list):
        segmentation = _rasterise(segmentation, height, width)
    if segmentation["size"] != [height, width]:
        raise ValueError(f"its RLE is of size {segmentation['size']}, not [{height}, {width}]")
    counts = segmentation["counts"]
    if not isinstance(counts, list):
        return counts.encode() if type(counts) is not bytes else counts
    lengths = np.array(counts, np.int64)
    if lengths.ndim != 1 or lengths.sum(dtype=float) != height * width or (lengths < 0).any():
        raise ValueError(NOT_THE_IMAGE)
    rle = {"size": [height, width], "counts": lengths}
    return coco_mask.frPyObjects(rle, height, width)["counts"]


def decode(texts: Sequence[bytes], sizes: np.ndarray) -> RunTable:
    """`sizes` is (n, 2), of the images. Raises ValueError if any text is malformed."""
    lengths, firsts = _lengths(*_numbers(texts))
    totals, heights = sizes.prod(1), sizes[:, 0]
    if not _within_limit(lengths):
        raise ValueError(NOT_THE_IMAGE)
    lengths[firsts[1:], 0] -= totals[:-1]
    bounds = lengths.cumsum(dtype=np.int32).reshape(-1, 2)
    if not _within_limit(bounds) or (bounds[np.roll(firsts, -1) - 1, 1] != totals).any():
        raise ValueError(NOT_THE_IMAGE)
    filled = np.flatnonzero(lengths[:, 1] > 0)
    runs, firsts = bounds.take(filled, axis=0), np.searchsorted(filled, firsts)
    counts = np.diff(firsts, append=len(runs))
    boxes, areas = np.zeros((len(texts), 4), int), np.zeros(len(texts), int)
    if (drawn := counts > 0).any():
        boxes[drawn], areas[drawn] = _measured(runs, counts[drawn], heights[drawn])
    return RunTable(runs, firsts, counts, heights, boxes, areas)


def decode_all(texts: Sequence[bytes], sizes: Sequence[tuple[int, int]]) -> Iterator[Mask]:
    for start in range(0, len(texts), MASKS_AT_ONCE):
        part = slice(start, start + MASKS_AT_ONCE)
        table = decode(texts[part], np.array(sizes[part]))
        yield from (RunMask(table, row) for row in range(len(table)))


def encode(mask: Mask, height: int, width: int) -> dict[str, Any]:
    """A compressed RLE."""
    [text] = texts_of(RunTable.of([mask], np.array([height])), np.array([width]))
    return {"size": [height, width], "counts": text}


def texts_of(table: RunTable, image_widths: np.ndarray) -> list[str]:
    """The compressed RLE of each mask."""
    totals, bounds = table.image_heights * image_widths, table.gathered().ravel()
    ends = (2 * table.counts).cumsum()
    lengths = np.insert(bounds, ends, totals) - np.insert(bounds, ends - 2 * table.counts, 0)
    counts = 2 * table.counts + 1
    lasts = counts.cumsum() - 1
    reaches_end = lengths[lasts] == 0
    lengths, counts = np.delete(lengths, lasts[reaches_end]), counts - reaches_end

    numbers = lengths.copy()
    numbers[2:] -= lengths[:-2] * (counting_up(counts)[1][2:] > 2)
    characters, number_ends = _characters(numbers)
    cuts = [0, *number_ends[counts.cumsum() - 1].tolist()]
    return [characters[start:end] for start, end in itertools.pairwise(cuts)]


def _characters(numbers: np.ndarray) -> tuple[str, np.ndarray]:
    """All the numbers as text, and where each ends in it."""
    digits = np.frexp(np.maximum(numbers, ~numbers))[1] // BITS + 1  # With a bit for the sign.
    owners, places = counting_up(digits)
    codes = (numbers[owners] >> BITS * places).astype(np.uint8) & (GOES_ON - 1) | GOES_ON
    ends = digits.cumsum()
    codes[ends - 1] -= GOES_ON
    return (codes + ZERO).tobytes().decode(), ends


def _rasterise(polygons: list[Any], height: int, width: int) -> dict[str, Any]:
    if polygons and not isinstance(polygons[0], list):
        polygons = [polygons]
    outlines = [np.array(polygon, np.float64).ravel() for polygon in polygons]
    # pycocotools allocates memory for every step along an outline, inside the image or not.
    reach = 10 * max(height, width)
    if any(len(outline) % 2 or not (np.abs(outline) < reach).all() for outline in outlines):
        raise ValueError("its polygon is not a list of x, y pairs in or near the image")
    length = sum(np.abs(outline[2:] - outline[:-2]).sum() for outline in outlines)
    limits.require_at_most(length, limits.OUTLINE_LENGTH, "pixels of outline")
    # Fewer than three points enclose nothing, and pycocotools would read two as a box.
    areas = [outline.tolist() for outline in outlines if len(outline) >= 6]
    if not areas:
        return {"size": [height, width], "counts": [height * width]}
    parts = coco_mask.frPyObjects(areas, height, width)
    return dict(parts[0] if len(parts) == 1 else coco_mask.merge(parts))


def _numbers(texts: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """All the texts' numbers, and how many each has. A 0 follows those with an odd number."""
    codes = np.frombuffer(b"0".join([*texts, b""]), np.uint8) - np.uint8(ZERO)
    sizes = np.fromiter(map(len, texts), int, len(texts))
    padding = (sizes + 1).cumsum() - 1
    if not sizes.all() or (codes[padding - 1] >= GOES_ON).any():
        raise ValueError("its RLE is cut short")
    is_last = codes < GOES_ON
    leading = np.flatnonzero(~is_last)
    leading_counts = np.diff(np.searchsorted(leading, padding), prepend=0)
    counts = sizes - leading_counts
    even = counts % 2 == 0
    is_last[padding[even]] = False
    # A number's last character holds its sign. Most have no other.
    numbers = ((codes[is_last] * np.uint8(8)).view(np.int8) // np.int8(8)).astype(np.int32)
    if len(leading):
        owners = leading - np.arange(len(leading)) - np.repeat(even.cumsum() - even, leading_counts)
        _add_low_digits(numbers, owners, codes[leading])
    return numbers, counts


def _add_low_digits(numbers: np.ndarray, owners: np.ndarray, codes: np.ndarray) -> None:
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    digits, longer = np.diff(firsts, append=len(owners)), owners[firsts]
    if codes.max() >= 2 * GOES_ON or digits.max() >= LONGEST_NUMBER:
        raise ValueError("its RLE is not COCO's")
    shifts = BITS * (np.arange(len(owners)) - np.repeat(firsts, digits))
    low = np.add.reduceat((codes - GOES_ON).astype(np.int64) << shifts, firsts)
    whole = (numbers[longer].astype(np.int64) << BITS * digits) + low
    if np.abs(whole).max() > limits.PIXELS:
        raise ValueError(NOT_THE_IMAGE)
    numbers[longer] = whole


def _lengths(numbers: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2): a gap and then a run. Beside it, the first row of each mask."""
    odd, rows = counts % 2 == 1, (counts + 1) // 2
    steps, firsts = numbers.reshape(-1, 2), rows.cumsum() - rows
    first_gaps = steps[firsts, 0]
    steps[firsts, 0] = 0
    # One running sum serves all the masks, if each first takes back what the last one added.
    steps[firsts[1:]] -= np.add.reduceat(steps, firsts, dtype=np.int32)[:-1]
    lengths = steps.cumsum(0, np.int32)
    lengths[firsts, 0], lengths[(firsts + rows - 1)[odd], 1] = first_gaps, 0
    return lengths, firsts


def _within_limit(sums: np.ndarray) -> bool:
    """A running sum cannot overflow without first leaving these bounds."""
    return bool(sums.view(np.uint32).max() <= limits.PIXELS)


def _measured(
    runs: np.ndarray, counts: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The box and the area of each mask. None is empty."""
    ends = counts.cumsum()
    firsts, starts, lengths = ends - counts, runs[:, 0].copy(), runs[:, 1] - runs[:, 0]
    # Dividing by one number is far quicker than dividing by many.
    height = np.int32(heights[0]) if np.ptp(heights) == 0 else np.repeat(heights, counts)
    rows = starts - starts // height * height
    top, bottom = np.minimum.reduceat(rows, firsts), np.maximum.reduceat(rows + lengths, firsts)
    top[bottom > heights] = 0  # A run goes on into the next column.
    left, right = starts[firsts] // heights, (runs[ends - 1, 1] - 1) // heights + 1
    boxes = np.column_stack([left, top, right, np.minimum(bottom, heights)])
    return boxes, np.add.reduceat(lengths, firsts, dtype=np.int32)

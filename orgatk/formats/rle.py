"""COCO segmentations to and from masks, many at a time and without making their pixels."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from orgatk import limits
from orgatk.data.mask import Mask
from orgatk.data.runs import RunMask, runs_of

DECODED_AT_ONCE = 1000
LONGEST_NUMBER = 7
"""In characters of five bits."""


def compressed(segmentation: Any, height: int, width: int) -> bytes:
    """Polygons, or an RLE of either kind, as RLE text. Raises ValueError where it is malformed."""
    if isinstance(segmentation, list):
        segmentation = _rasterise(segmentation, height, width)
    if list(segmentation["size"]) != [height, width]:
        raise ValueError(f"its RLE is of size {segmentation['size']}, not [{height}, {width}]")
    counts = segmentation["counts"]
    if not isinstance(counts, list):
        return counts if isinstance(counts, bytes) else counts.encode()
    lengths = np.array(counts, np.int64)
    if lengths.ndim != 1 or lengths.sum(dtype=float) != height * width or (lengths < 0).any():
        raise ValueError("its RLE does not add up to the image's size")
    return _text(lengths, height, width)


def decode_all(texts: Sequence[bytes], sizes: Sequence[tuple[int, int]]) -> Iterator[Mask]:
    """Each mask in turn. It raises ValueError in the turn of one that is malformed."""
    for start in range(0, len(texts), DECODED_AT_ONCE):
        part = slice(start, start + DECODED_AT_ONCE)
        try:
            yield from _decoded(texts[part], np.array(sizes[part]))
        except ValueError:
            for text, size in zip(texts[part], sizes[part], strict=True):
                yield from _decoded([text], np.array([size]))


def encode(mask: Mask, height: int, width: int) -> dict[str, Any]:
    """A compressed RLE."""
    bounds = np.concatenate([[0], runs_of(mask, height).ravel(), [height * width]])
    lengths = bounds[1:] - bounds[:-1]
    text = _text(lengths if lengths[-1] else lengths[:-1], height, width)
    return {"size": [height, width], "counts": text.decode()}


def _text(lengths: np.ndarray, height: int, width: int) -> bytes:
    rle = {"size": [height, width], "counts": lengths}
    return coco_mask.frPyObjects(rle, height, width)["counts"]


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
    return dict(coco_mask.merge(coco_mask.frPyObjects(areas, height, width)))


def _decoded(texts: Sequence[bytes], sizes: np.ndarray) -> list[Mask]:
    lengths, firsts = _lengths(*_numbers(texts))
    totals = np.add.reduceat(lengths.ravel(), 2 * firsts)
    if lengths.min() < 0 or lengths.max() > limits.PIXELS or (totals != sizes.prod(1)).any():
        raise ValueError("its RLE does not add up to the image's size")
    lengths[firsts[1:], 0] -= totals[:-1]
    filled = lengths[:, 1] > 0
    runs = lengths.ravel().cumsum().astype(np.int32).reshape(-1, 2).compress(filled, axis=0)
    counts = np.add.reduceat(filled, firsts, dtype=int)
    masks, drawn = [Mask.empty()] * len(texts), np.flatnonzero(counts)
    if len(drawn):
        for index, mask in zip(
            drawn.tolist(), _masks(runs, counts[drawn], sizes[drawn, 0]), strict=True
        ):
            masks[index] = mask
    return masks


def _numbers(texts: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """All the texts' numbers, and how many each has. Characters hold five bits, low first."""
    codes = np.frombuffer(b"".join(texts), np.uint8) - np.uint8(48)
    ends, text_ends = np.flatnonzero(codes < 0x20), np.cumsum([len(text) for text in texts])
    if not all(texts) or (codes[text_ends - 1] >= 0x20).any():
        raise ValueError("its RLE is cut short")
    digits = np.diff(ends, prepend=-1)
    if codes.max() >= 0x40 or digits.max() > LONGEST_NUMBER:
        raise ValueError("its RLE is not COCO's")
    numbers = ((codes[ends] << 3).view(np.int8) >> 3).astype(np.int64)  # The last holds the sign.
    longer = np.flatnonzero(digits > 1)
    for place in range(1, digits.max()):
        longer = longer[digits[longer] > place]
        numbers[longer] = numbers[longer] << 5 | codes[ends[longer] - place] & 0x1F
    return numbers, np.diff(np.searchsorted(ends, text_ends), prepend=0)


def _lengths(numbers: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2): a gap and then a run. Beside it, the first row of each mask.

    From a mask's fourth number on, each is relative to the one two back.
    """
    odd, rows = counts % 2 == 1, (counts + 1) // 2
    steps = np.insert(numbers, counts.cumsum()[odd], 0).reshape(-1, 2)
    firsts = rows.cumsum() - rows
    first_gaps = steps[firsts, 0]
    steps[firsts, 0] = 0
    steps[firsts[1:]] -= np.add.reduceat(steps, firsts)[:-1]
    lengths = steps.cumsum(0)
    lengths[firsts, 0], lengths[(firsts + rows - 1)[odd], 1] = first_gaps, 0
    return lengths, firsts


def _masks(runs: np.ndarray, counts: np.ndarray, heights: np.ndarray) -> Iterator[Mask]:
    ends = counts.cumsum()
    starts, lengths = ends - counts, runs[:, 1] - runs[:, 0]
    rows = runs[:, 0] % np.repeat(heights.astype(np.int32), counts)
    top, bottom = np.minimum.reduceat(rows, starts), np.maximum.reduceat(rows + lengths, starts)
    top[bottom > heights] = 0  # A run goes on into the next column.
    left, right = runs[starts, 0] // heights, (runs[ends - 1, 1] - 1) // heights + 1
    boxes = zip(*np.array([left, top, right, np.minimum(bottom, heights)]).tolist(), strict=True)
    own = (runs[start:end] for start, end in itertools.pairwise([0, *ends.tolist()]))
    return map(RunMask, own, heights.tolist(), boxes, np.add.reduceat(lengths, starts).tolist())

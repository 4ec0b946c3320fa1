"""COCO segmentations to and from masks, making only the columns that a mask spans."""

from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from orgatk.data.mask import Mask


def decode(segmentation: Any, height: int, width: int) -> Mask:
    """Polygons, or an RLE of either kind. Raises ValueError where it is malformed."""
    if isinstance(segmentation, list):
        segmentation = _rasterise(segmentation, height, width)
    if list(segmentation["size"]) != [height, width]:
        raise ValueError(f"its RLE is of size {segmentation['size']}, not [{height}, {width}]")
    counts = segmentation["counts"]
    runs = np.array(counts, np.int64) if isinstance(counts, list) else _decompress(counts)
    if runs.ndim != 1 or runs.sum(dtype=float) != height * width or (runs < 0).any():
        raise ValueError("its RLE does not add up to the image's size")
    return _fill(runs, height)


def encode(mask: Mask, height: int, width: int) -> dict[str, Any]:
    """A compressed RLE."""
    edges = np.diff(mask.pixels.T, axis=1, prepend=False, append=False)
    columns, rows = np.nonzero(edges)
    changes, repeats = np.unique((columns + mask.x) * height + rows + mask.y, return_counts=True)
    # A run that ends at the foot of one column and starts at the head of the next is one run.
    changes = changes[(repeats == 1) & (changes < height * width)]
    runs = np.diff(changes, prepend=0, append=height * width)
    rle = coco_mask.frPyObjects({"size": [height, width], "counts": runs}, height, width)
    return {"size": [height, width], "counts": rle["counts"].decode()}


def _rasterise(polygons: list[Any], height: int, width: int) -> dict[str, Any]:
    if polygons and not isinstance(polygons[0], list):
        polygons = [polygons]
    outlines = [np.array(polygon, np.float64).ravel() for polygon in polygons]
    # pycocotools allocates memory for every step along an outline, inside the image or not.
    reach = 10 * max(height, width)
    if any(len(outline) % 2 or not (np.abs(outline) < reach).all() for outline in outlines):
        raise ValueError("its polygon is not a list of x, y pairs in or near the image")
    # Fewer than three points enclose nothing, and pycocotools would read two as a box.
    areas = [outline.tolist() for outline in outlines if len(outline) >= 6]
    if not areas:
        return {"size": [height, width], "counts": [height * width]}
    return dict(coco_mask.merge(coco_mask.frPyObjects(areas, height, width)))


def _decompress(text: str | bytes) -> np.ndarray:
    """Five bits a character, low bits first; from the fourth run on, relative to two runs back."""
    characters = np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8)
    codes = characters.astype(np.int64) - 48
    ends = np.flatnonzero(codes & 0x20 == 0)
    if not ends.size or ends[-1] != len(codes) - 1:
        raise ValueError("its RLE is cut short")
    lengths = np.diff(ends, prepend=-1)
    starts = ends - lengths + 1
    shifts = 5 * (np.arange(len(codes)) - np.repeat(starts, lengths))
    runs = np.add.reduceat((codes & 0x1F) << shifts, starts)
    runs -= (codes[ends] >> 4 & 1) << 5 * lengths
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


def _fill(runs: np.ndarray, height: int) -> Mask:
    bounds = runs.cumsum()[: len(runs) // 2 * 2].reshape(-1, 2)
    bounds = bounds[bounds[:, 0] < bounds[:, 1]]
    if not len(bounds):
        return Mask.empty()
    columns, rows = np.divmod(bounds - (0, 1), height)
    top, bottom = int(rows[:, 0].min()), int(rows[:, 1].max()) + 1
    if (columns[:, 0] != columns[:, 1]).any():  # A run goes on into the next column.
        top, bottom = 0, height
    left, width = int(columns[0, 0]), int(columns[-1, 1] - columns[0, 0]) + 1
    local = ((columns - left) * (bottom - top) + rows - top + (0, 1)).ravel()
    lengths = np.diff(local, prepend=0, append=width * (bottom - top))
    pixels = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(width, -1)
    return Mask(np.ascontiguousarray(pixels.T), left, top)

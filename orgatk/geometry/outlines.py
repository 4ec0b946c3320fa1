"""Masks to polygons and back, exactly. A ring is (n, 2), as x and y."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import cv2
import numpy as np

from orgatk import limits
from orgatk.data.mask import Mask
from orgatk.data.runs import batches, painted
from orgatk.geometry.overlap import counting_up

MAX_COORDINATE = 1e7
MASKS_AT_ONCE, VERTICES_AT_ONCE = 500, 30_000
"""Enough to spread the cost of each call to NumPy, and few enough for the processor's cache."""


def ring_of(points: object) -> np.ndarray:
    """Raises ValueError unless the points are pairs of sensible numbers."""
    ring = np.array(points, np.float64).reshape(-1, 2)
    _require_sensible(ring)
    return ring


def _require_sensible(vertices: np.ndarray) -> None:
    if not (np.abs(vertices) < MAX_COORDINATE).all():
        raise ValueError("a polygon has a vertex that is not a number, or is far outside any image")


def filled(rings: Sequence[np.ndarray], height: int, width: int) -> Mask:
    """The pixels whose centres an odd number of rings enclose. (0, 0) is the image's corner."""
    return filled_each([rings], height, width)[0]


def filled_each(shapes: Sequence[Sequence[np.ndarray]], height: int, width: int) -> list[Mask]:
    """As `filled`, for many shapes, and several times as quick."""
    vertices = np.array([sum(map(len, rings)) for rings in shapes], int)
    parts = batches(vertices, VERTICES_AT_ONCE)
    return [mask for part in parts for mask in _filled(shapes[part], height, width)]


def traced(mask: Mask) -> list[np.ndarray]:
    """Rings through the edge pixels, holes included, for drawing."""
    pixels, corner = mask.pixels.astype(np.uint8), (mask.x, mask.y)
    rings = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)[0]
    return [ring.reshape(-1, 2) for ring in rings]


def edge_polygons(mask: Mask) -> list[list[np.ndarray]]:
    """For each part, its outer ring and then its holes, along the pixels' edges.

    Parts that meet only at a corner are separate, so no ring touches itself, as GeoJSON requires.
    """
    return next(edge_polygons_of_each([mask]))


def edge_polygons_of_each(masks: Sequence[Mask]) -> Iterator[list[list[np.ndarray]]]:
    for start in range(0, len(masks), MASKS_AT_ONCE):
        each = [list(_doubled_contours(mask)) for mask in masks[start : start + MASKS_AT_ONCE]]
        rings = _corners([contour for parts in each for part in parts for contour in part])
        yield from ([list(islice(rings, len(part))) for part in parts] for parts in each)


def centre_polygons(mask: Mask) -> Iterator[np.ndarray]:
    """Rings through the centres of edge pixels, which cover the mask when filled with their lines.

    The tools that draw so have no holes, so a mask is cut in two through each of its own.
    """
    waiting = [mask]
    while waiting:
        part = waiting.pop()
        contours, links = cv2.findContours(
            part.pixels.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
        )
        if holes := [ring for n, ring in enumerate(contours) if links[0, n, 3] >= 0]:
            cut = int(holes[len(holes) // 2][:, 0, 0].min()) + 1
            waiting.append(Mask(part.pixels[:, :cut], part.x, part.y))
            waiting.append(Mask(part.pixels[:, cut:], part.x + cut, part.y))
            continue
        for contour in contours:
            yield np.resize(contour[:, 0], (max(len(contour), 3), 2)) + np.array([part.x, part.y])


def _doubled_contours(mask: Mask) -> Iterator[Sequence[np.ndarray]]:
    """At twice the size, every boundary pixel lies at a corner of one of the real pixels."""
    pixels, corner = mask.pixels.astype(np.uint8), (2 * int(mask.x), 2 * int(mask.y))
    # On a small crop, the plainest algorithm is twice as quick as the default.
    depth = cv2.CV_16U if pixels.size < 2**16 else cv2.CV_32S
    count, parts = cv2.connectedComponentsWithAlgorithm(pixels, 4, depth, cv2.CCL_WU)
    for part in range(1, count):
        own = pixels if count == 2 else (parts == part).view(np.uint8)
        doubled = cv2.resize(own, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        contours, links = cv2.findContours(
            doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=corner
        )
        if len(contours) > 1:
            contours = [contours[n] for n in np.argsort(links[0, :, 3], kind="stable")]
        yield contours


def _corners(contours: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Doubled contours at their real size, where two points may come to be one."""
    if not contours:
        return
    x, y = (np.concatenate(contours).reshape(-1, 2).T + 1) // 2
    lengths = np.fromiter(map(len, contours), int)
    following = _following(lengths)
    is_new = np.empty(len(x), bool)
    is_new[following] = (x != x[following]) | (y != y[following])
    corners, ends = np.column_stack([x[is_new], y[is_new]]), is_new.cumsum()[lengths.cumsum() - 1]
    yield from (corners[start:end] for start, end in pairwise([0, *ends.tolist()]))


def _following(lengths: np.ndarray) -> np.ndarray:
    """The next vertex of each, in rings that are laid end to end. None is empty."""
    ends = lengths.cumsum()
    following = np.arange(1, ends[-1] + 1)
    following[ends - 1] = ends - lengths
    return following


def _filled(shapes: Sequence[Sequence[np.ndarray]], height: int, width: int) -> list[Mask]:
    if not (rings := [ring for rings in shapes for ring in rings if len(ring)]):
        return [Mask.empty() for _ in shapes]
    x, y = vertices = np.concatenate(rings).T.copy()
    _require_sensible(vertices)
    owners = np.repeat(np.arange(len(shapes)), [sum(map(len, rings)) for rings in shapes])
    following = _following(np.fromiter(map(len, rings), int))
    rows = np.ceil(y - 0.5).clip(0, height).astype(int)
    counts = np.abs(rows - rows[following])
    if (half := len(shapes) // 2) and counts.sum() > limits.OUTLINE_LENGTH:
        return _filled(shapes[:half], height, width) + _filled(shapes[half:], height, width)
    limits.require_at_most(counts.sum(), limits.OUTLINE_LENGTH, "pixels of outline")

    # Along a row of pixel centres, the edges' crossings enter and leave the shape in turn.
    edges, steps = counting_up(counts)
    ends = following[edges]
    rows, left, top = np.minimum(rows[edges], rows[ends]) + steps, x[edges], y[edges]
    crossings = left + (x[ends] - left) * (rows + 0.5 - top) / (y[ends] - top)
    columns = np.floor(crossings + 0.5).clip(0, width).astype(int)
    places = (owners[edges] * height + rows) * (width + 1) + columns
    places, repeats = np.unique(places, return_counts=True)
    starts, stops = places[repeats % 2 == 1].reshape(-1, 2).T
    lines, lefts = np.divmod(starts, width + 1)
    found = _from_row_runs(*np.divmod(lines, height), lefts, stops - starts)
    return [found.get(owner) or Mask.empty() for owner in range(len(shapes))]


def _from_row_runs(
    owners: np.ndarray, rows: np.ndarray, lefts: np.ndarray, lengths: np.ndarray
) -> dict[int, Mask]:
    """The mask of each owner of a run. Runs come in order, and none is empty."""
    present, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
    x, y = np.minimum.reduceat(lefts, firsts), rows[firsts]
    widths = np.maximum.reduceat(lefts + lengths, firsts) - x
    heights = rows[firsts + counts - 1] + 1 - y
    sizes = widths * heights
    limits.require_at_most(sizes.sum(), limits.MASK_PIXELS, "mask pixels")
    offsets = sizes.cumsum() - sizes
    starts = np.repeat(offsets - y * widths - x, counts) + rows * np.repeat(widths, counts) + lefts
    pixels = painted(np.column_stack([starts, starts + lengths]).ravel(), sizes.sum())
    table = np.column_stack([present, offsets, heights, widths, x, y]).tolist()
    return {
        owner: Mask(np.ndarray((height, width), bool, pixels, offset), left, top)
        for owner, offset, height, width, left, top in table
    }

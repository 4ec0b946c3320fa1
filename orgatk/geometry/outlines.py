"""Masks to polygons and back, exactly. A ring is (n, 2), as x and y."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from orgatk import limits
from orgatk.data.mask import Mask
from orgatk.geometry.overlap import counting_up
from orgatk.geometry.warp import pixel_box

MAX_COORDINATE = 1e7


def ring_of(points: object) -> np.ndarray:
    """Raises ValueError unless the points are pairs of sensible numbers."""
    ring = np.array(points, np.float64).reshape(-1, 2)
    if not (np.abs(ring) < MAX_COORDINATE).all():
        raise ValueError("a polygon has a vertex that is not a number, or is far outside any image")
    return ring


def filled(rings: Sequence[np.ndarray], height: int, width: int) -> Mask:
    """The pixels whose centres an odd number of rings enclose. (0, 0) is the image's corner."""
    if not (rings := [ring for ring in rings if len(ring)]):
        return Mask.empty()
    start = np.concatenate(rings)
    end = np.concatenate([part for ring in rings for part in (ring[1:], ring[:1])])
    left, top, right, bottom = pixel_box(np.append(start.min(0), start.max(0)), height, width)
    first, last = np.sort(np.ceil([start[:, 1] - 0.5, end[:, 1] - 0.5]).clip(top, bottom), axis=0)
    counts = (last - first).astype(int)
    limits.require_at_most(counts.sum(), limits.OUTLINE_LENGTH, "pixels of outline")
    edges, steps = counting_up(counts)
    rows = first[edges] + steps
    (x, y), (across, down) = start[edges].T, (end - start)[edges].T
    columns = np.floor(x + across * (rows + 0.5 - y) / down + 0.5).clip(left, right)
    crossings = np.zeros((bottom - top, right - left + 1), np.uint8)
    np.add.at(crossings, (rows.astype(int) - top, columns.astype(int) - left), np.uint8(1))
    return Mask.trimmed(crossings.cumsum(1, np.uint8)[:, :-1] & 1, left, top)


def traced(mask: Mask) -> list[np.ndarray]:
    """Rings through the edge pixels, holes included, for drawing."""
    pixels, corner = mask.pixels.astype(np.uint8), (mask.x, mask.y)
    rings = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)[0]
    return [ring.reshape(-1, 2) for ring in rings]


def edge_polygons(mask: Mask) -> Iterator[list[np.ndarray]]:
    """For each part, its outer ring and then its holes, along the pixels' edges.

    Parts that meet only at a corner are separate, so no ring touches itself, as GeoJSON requires.
    """
    count, parts = cv2.connectedComponents(mask.pixels.astype(np.uint8), connectivity=4)
    for part in range(1, count):
        # At twice the size, every boundary pixel lies at a corner of one of the real pixels.
        doubled = (parts == part).view(np.uint8).repeat(2, 0).repeat(2, 1)
        contours, links = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        corners = ((contours[n][:, 0] + 1) // 2 for n in np.argsort(links[0, :, 3], kind="stable"))
        yield [ring[(ring != np.roll(ring, 1, 0)).any(1)] + (mask.x, mask.y) for ring in corners]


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

"""The size and shape of a mask, in pixels, by the definitions of scikit-image's regionprops."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from orgatk.data.mask import Mask

CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
EDGE_MIDDLES = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]], np.int32)
"""Around a pixel's centre, in half pixels."""

# Benkrid and Crookes' perimeter: an edge pixel's length follows from its neighbours on the edge.
NEIGHBOUR_CODES = np.array([[10, 2, 10], [2, 1, 2], [10, 2, 10]], np.float32)
LENGTH_BY_CODE = np.zeros(50)
LENGTH_BY_CODE[[5, 7, 15, 17, 25, 27]] = 1
LENGTH_BY_CODE[[21, 33]] = math.sqrt(2)
LENGTH_BY_CODE[[13, 23]] = (1 + math.sqrt(2)) / 2


class Shape(NamedTuple):
    centroid_x: float
    """The first pixel's centre is at 0."""
    centroid_y: float
    area: float
    perimeter: float
    equivalent_diameter: float
    major_axis: float
    minor_axis: float
    feret_max: float
    feret_min: float
    eccentricity: float
    circularity: float
    solidity: float


DIMENSIONS = Shape(1, 1, 2, 1, 1, 1, 1, 1, 1, 0, 0, 0)
"""The power of length in each."""


def shape_of(mask: Mask) -> Shape:
    pixels, area = np.ascontiguousarray(mask.pixels).view(np.uint8), mask.area
    moments = cv2.moments(pixels)
    spread = (moments["mu20"] + moments["mu02"]) / (2 * area)
    stretch = math.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"]) / area
    major, minor = 4 * math.sqrt(spread + stretch), 4 * math.sqrt(max(spread - stretch, 0))
    perimeter = _perimeter(pixels)
    convex_rows = _rows_inside(_hull_around(cv2.findNonZero(pixels)))
    return Shape(
        mask.x + moments["m10"] / area,
        mask.y + moments["m01"] / area,
        area,
        perimeter,
        2 * math.sqrt(area / math.pi),
        major,
        minor,
        *_calipers(_hull_around(convex_rows.reshape(-1, 1, 2)) / 2),
        math.sqrt(1 - (minor / major) ** 2) if major else 0.0,
        min(4 * math.pi * area / perimeter**2, 1.0) if perimeter else 1.0,
        area / int((convex_rows[1, :, 0] - convex_rows[0, :, 0] + 1).sum()),
    )


def _perimeter(pixels: np.ndarray) -> float:
    edge = pixels - cv2.erode(pixels, CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    codes = cv2.filter2D(edge, -1, NEIGHBOUR_CODES, borderType=cv2.BORDER_CONSTANT)
    return float(np.bincount(codes.ravel(), minlength=len(LENGTH_BY_CODE)) @ LENGTH_BY_CODE)


def _hull_around(centres: np.ndarray) -> np.ndarray:
    """The convex hull of the middles of these pixels' edges, in half pixels."""
    corners = cv2.convexHull(centres).reshape(-1, 1, 2)
    return cv2.convexHull((2 * corners + EDGE_MIDDLES).reshape(-1, 2)).reshape(-1, 2)


def _rows_inside(hull: np.ndarray) -> np.ndarray:
    """(2, rows, 2): the first and last pixel of each row whose centre is in the hull."""
    steps = np.concatenate([hull[1:], hull[:1]]) - hull
    rows = np.arange((hull[:, 1].max() + 1) // 2)
    slanted = steps[:, 1] != 0
    (x, y), (across, down) = hull[slanted].T, steps[slanted].T
    crossings = (x + across * (2 * rows[:, None] - y) / down) / 2
    ends = np.empty((2, len(rows), 2), np.int32)
    ends[0, :, 0] = np.ceil(crossings[:, down < 0].max(1) - 1e-9)
    ends[1, :, 0] = np.floor(crossings[:, down > 0].min(1) + 1e-9)
    ends[..., 1] = rows
    return ends[:, ends[0, :, 0] <= ends[1, :, 0]]


def _calipers(hull: np.ndarray) -> tuple[float, float]:
    """The greatest width is between two corners, and the least is square to an edge."""
    corners = hull[:, 0] + 1j * hull[:, 1]
    edges, chords = np.append(corners[1:], corners[0]) - corners, corners - corners[:, None]
    heights = np.abs((chords * (edges / np.abs(edges)).conj()[:, None]).imag)
    return float(np.abs(chords).max()), float(heights.max(1).min())

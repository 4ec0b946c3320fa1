"""The size and shape of masks, in pixels, by the definitions of scikit-image's regionprops."""

import math

import cv2
import numpy as np

from orgatk.geometry.hulls import hulls_of
from orgatk.geometry.sheets import Sheet

DIMENSIONS = {
    "centroid_x": 1,
    "centroid_y": 1,
    "area": 2,
    "perimeter": 1,
    "equivalent_diameter": 1,
    "major_axis": 1,
    "minor_axis": 1,
    "feret_max": 1,
    "feret_min": 1,
    "eccentricity": 0,
    "circularity": 0,
    "solidity": 0,
}
"""The power of length in each quantity."""

CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
# Benkrid and Crookes' perimeter: an edge pixel's length follows from its neighbours on the edge.
NEIGHBOUR_CODES = np.array([[10, 2, 10], [2, 1, 2], [10, 2, 10]], np.float32)
LENGTH_BY_CODE = np.zeros(50)
LENGTH_BY_CODE[[5, 7, 15, 17, 25, 27]] = 1
LENGTH_BY_CODE[[21, 33]] = math.sqrt(2)
LENGTH_BY_CODE[[13, 23]] = (1 + math.sqrt(2)) / 2


def shapes_of(sheet: Sheet) -> dict[str, np.ndarray]:
    """Each quantity for every mask. The centre of the image's first pixel is at 0."""
    flat = sheet.bitmap.ravel()
    changes = np.flatnonzero(flat != np.append(np.uint8(0), flat[:-1]))
    rows, tops = np.divmod(changes[::2], sheet.bitmap.shape[1])
    lengths, owners = changes[1::2] - changes[::2], sheet.owners[rows]
    x, y = rows - sheet.first_rows[owners], tops + (lengths - 1) / 2
    starts = np.searchsorted(rows, sheet.first_rows)
    area = np.add.reduceat(lengths, starts)

    def mean(of_runs: np.ndarray) -> np.ndarray:
        return np.add.reduceat(of_runs * lengths, starts) / area

    mean_x, mean_y = mean(x), mean(y)
    xx, xy = mean(x * x) - mean_x**2, mean(x * y) - mean_x * mean_y
    yy = mean(y * y + (lengths**2 - 1) / 12) - mean_y**2
    spread, stretch = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    along, across = spread + stretch, np.maximum(spread - stretch, 0)

    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    lasts = np.append(firsts[1:], len(rows)) - 1
    hulls = hulls_of(owners[firsts], x[firsts], tops[firsts], (tops + lengths - 1)[lasts])
    perimeter = _perimeters(sheet)
    return {
        "centroid_x": sheet.boxes[:, 0] + mean_x,
        "centroid_y": sheet.boxes[:, 1] + mean_y,
        "area": area,
        "perimeter": perimeter,
        "equivalent_diameter": 2 * np.sqrt(area / math.pi),
        "major_axis": 4 * np.sqrt(along),
        "minor_axis": 4 * np.sqrt(across),
        "feret_max": hulls.greatest_width,
        "feret_min": hulls.least_width,
        "eccentricity": np.sqrt((along - across) / np.where(along, along, 1)),
        "circularity": 4 * math.pi * area / np.maximum(perimeter**2, 4 * math.pi * area),
        "solidity": area / hulls.area,
    }


def _perimeters(sheet: Sheet) -> np.ndarray:
    bitmap = sheet.bitmap
    edge = bitmap - cv2.erode(bitmap, CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    codes: np.ndarray = cv2.filter2D(edge, -1, NEIGHBOUR_CODES, borderType=cv2.BORDER_CONSTANT)
    places = np.flatnonzero(edge.view(bool))
    starts = np.searchsorted(places, sheet.first_rows * bitmap.shape[1])
    return np.add.reduceat(LENGTH_BY_CODE.take(codes.take(places)), starts)

"""The one affine warp, for images and masks alike.

Matrices are 3 x 3 and act on (x, y) measured from the image's corner, so the first pixel's
centre is at (0.5, 0.5).
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from orgatk.data.mask import Mask

Point = Sequence[float] | np.ndarray


def translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


_TO_CENTRES, _TO_CORNERS = translation(-0.5, -0.5), translation(0.5, 0.5)


def scaling(x: float, y: float) -> np.ndarray:
    return np.diag([x, y, 1.0])


def similarity(
    source: Point, target: Point, degrees: float = 0, scale: float = 1, mirrored: bool = False
) -> np.ndarray:
    """Turns, scales and mirrors about `source`, and takes that point to `target`."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    resize = scaling(-scale if mirrored else scale, scale)
    return translation(*target) @ turn @ resize @ translation(-source[0], -source[1])


def box_to_box(source: Point, target: Point) -> np.ndarray:
    x = (target[2] - target[0]) / (source[2] - source[0])
    y = (target[3] - target[1]) / (source[3] - source[1])
    left, top = target[0] - x * source[0], target[1] - y * source[1]
    return np.array([[x, 0, left], [0, y, top], [0, 0, 1]], np.float64)


def warp_box(box: Point, matrix: np.ndarray) -> np.ndarray:
    """The box around a warped box."""
    left, top, right, bottom = box
    corners = matrix[:2] @ [[left, right, left, right], [top, top, bottom, bottom], [1, 1, 1, 1]]
    return np.concatenate([corners.min(1), corners.max(1)])


def pixel_box(box: np.ndarray, height: int, width: int) -> tuple[int, int, int, int]:
    """The whole pixels of an image that a box touches."""
    left, top, right, bottom = box.tolist()
    return (
        math.floor(min(max(left, 0), width)),
        math.floor(min(max(top, 0), height)),
        math.ceil(min(max(right, 0), width)),
        math.ceil(min(max(bottom, 0), height)),
    )


def warp(
    image: np.ndarray,
    matrix: np.ndarray,
    height: int,
    width: int,
    *,
    sharp: bool = False,
    outside: float = 0,
) -> np.ndarray:
    """`sharp` interpolates cubically, which keeps a picture as well focused as it was."""
    between_centres = _TO_CENTRES @ matrix @ _TO_CORNERS
    warped = cv2.warpAffine(
        image,
        between_centres[:2],
        (width, height),
        flags=cv2.INTER_CUBIC if sharp else cv2.INTER_LINEAR,
        borderValue=(outside,) * 4,
    )
    return warped.reshape(height, width, *image.shape[2:])


def mask_from_grid(
    grid: np.ndarray, matrix: np.ndarray, height: int, width: int, level: float, outside: float = 0
) -> Mask:
    """The pixels of an image where a warped float32 grid reaches `level`."""
    box = warp_box((0, 0, grid.shape[1], grid.shape[0]), matrix)
    left, top, right, bottom = pixel_box(box, height, width)
    if left >= right or top >= bottom:
        return Mask.empty()
    local = translation(-left, -top) @ matrix
    values = warp(grid, local, bottom - top, right - left, outside=outside)
    return Mask.trimmed(values >= level, left, top)


def warp_mask(mask: Mask, matrix: np.ndarray, height: int, width: int) -> Mask:
    placed = matrix @ translation(mask.x, mask.y)
    return mask_from_grid(mask.pixels.astype(np.float32), placed, height, width, level=0.5)


def mask_to_grid(mask: Mask, matrix: np.ndarray, window: Point, size: int) -> np.ndarray:
    """How much a warped mask covers each cell of a size x size grid laid over `window`."""
    to_grid = box_to_box(window, (0, 0, size, size)) @ matrix @ translation(mask.x, mask.y)
    return warp(mask.pixels.astype(np.float32), to_grid, size, size)

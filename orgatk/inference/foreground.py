"""How much of what stands out in an image is left without an outline.

No network has a say in it, so it still tells a full well from an empty one where the model fails.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from orgatk.data.mask import Mask
from orgatk.geometry.warp import pixel_box, scaling, warp_box
from orgatk.imaging.light import resized
from orgatk.imaging.preprocessing import scaled_size

SHRINK = 0.5
LEAST_SIDE, SPECK = 128, 16
EDGE = 0.28
"""Detail from which a pixel stands out, in units of the contrast inside objects."""
WALL_SPAN, WALL_WIDTH = 0.5, 9
"""A line that spans this share of the image and is no wider is a well's wall, or a fibre."""
GAP = np.ones((3, 3), np.uint8)
HALO = np.ones((7, 7), np.uint8)
LEAST_FOREGROUND = 0.08
"""A share is of at least this much of the image, so a few specks leave an empty well empty."""


@dataclass(frozen=True)
class Foreground:
    pixels: np.ndarray
    matrix: np.ndarray
    """From the coordinates of the image's masks to those of `pixels`."""

    @classmethod
    def of(cls, shading: np.ndarray, to_shading: np.ndarray) -> "Foreground":
        height, width = scaled_size(shading.shape, SHRINK)
        level = resized(shading, height, width).mean(2)
        pixels = _standing_out(level)
        while min(level.shape) >= 2 * LEAST_SIDE:  # A large cyst's rim is too soft to show sooner.
            level = cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            pixels |= cv2.resize(_standing_out(level), (width, height))
        return cls(
            pixels > 0, scaling(width / shading.shape[1], height / len(shading)) @ to_shading
        )

    def unexplained_by(self, masks: Iterable[Mask]) -> float:
        height, width = self.pixels.shape
        outlined = np.zeros((height, width), np.uint8)
        for mask in masks:
            left, top, right, bottom = pixel_box(warp_box(mask.box, self.matrix), height, width)
            if left < right and top < bottom:
                shrunk = cv2.resize(mask.pixels.view(np.uint8), (right - left, bottom - top))
                outlined[top:bottom, left:right] |= shrunk > 0
        left_over = np.count_nonzero(self.pixels & (cv2.dilate(outlined, HALO) == 0))
        whole = max(int(np.count_nonzero(self.pixels)), LEAST_FOREGROUND * self.pixels.size)
        return round(float(left_over / whole), 3)


def _standing_out(shading: np.ndarray) -> np.ndarray:
    """Whatever has sharp detail, and is neither a speck nor a long line."""
    near = cv2.GaussianBlur(shading, (0, 0), 0.7)
    edges = cv2.blur(cv2.absdiff(near, cv2.blur(near, (9, 9))), (3, 3)) > EDGE
    shapes = _enclosed(cv2.morphologyEx(edges.view(np.uint8), cv2.MORPH_CLOSE, GAP))
    _, parts, stats, _ = cv2.connectedComponentsWithStats(shapes)
    _, _, width, height, area = stats.T
    long = np.maximum(width / edges.shape[1], height / len(edges)) > WALL_SPAN
    wall = long & (area < 2 * WALL_WIDTH * (width + height))
    return shapes & (~wall & (area > SPECK))[parts]


def _enclosed(edges: np.ndarray) -> np.ndarray:
    """With what they surround, since a large organoid shows little but its rim."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(1 - edges, connectivity=4)
    inside = stats[:, cv2.CC_STAT_AREA] < WALL_SPAN**2 * edges.size
    inside[np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])] = False
    return inside[parts] | edges

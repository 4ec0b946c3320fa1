"""Made overlaps: lift an isolated object off its background, and lay it over another."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from orgatk.data.dataset import Image, Instance
from orgatk.geometry.overlap import shared_areas
from orgatk.geometry.warp import pixel_box, translation, warp, warp_box


@dataclass(frozen=True)
class Cutout:
    """An object's own shading, zero away from it, and where that lies in its image's shading."""

    shading: np.ndarray
    left: int
    top: int
    instance: Instance
    image: Image


def cutouts(image: Image, shading: np.ndarray, to_shading: np.ndarray) -> Iterator[Cutout]:
    """Each object that touches neither another nor the border.

    `to_shading` takes the masks' coordinates to those of `shading`, which may be resized.
    """
    masks = [instance.mask for instance in image.instances]
    alone = np.count_nonzero(shared_areas(masks, masks), axis=1) == 1
    for instance in compress(image.instances, alone):
        if not instance.ignored and instance.mask.is_inside(image.height, image.width):
            yield _lift(image, instance, shading, to_shading)


def lay_over(canvas: np.ndarray, shading: np.ndarray, matrix: np.ndarray) -> None:
    """Add warped shading to `canvas` in place, which multiplies their light."""
    box = warp_box((0, 0, shading.shape[1], shading.shape[0]), matrix)
    left, top, right, bottom = pixel_box(box, *canvas.shape[:2])
    if left < right and top < bottom:
        local = translation(-left, -top) @ matrix
        canvas[top:bottom, left:right] += warp(
            shading, local, bottom - top, right - left, sharp=True
        )


def feathered(distance: np.ndarray, halo: float) -> np.ndarray:
    """How much to take of the pixels at each distance from an object: its halo, fading out."""
    return np.clip(2 - distance / halo, 0, 1)[..., None]


def _lift(image: Image, instance: Instance, shading: np.ndarray, to_shading: np.ndarray) -> Cutout:
    mask = instance.mask
    halo = 3 + 0.04 * mask.extent * to_shading[0, 0]
    box = warp_box(mask.box, to_shading) + 2 * halo * np.array([-1, -1, 1, 1])
    left, top, right, bottom = pixel_box(box, *shading.shape[:2])
    local = translation(-left, -top) @ to_shading @ translation(mask.x, mask.y)
    outside = warp(mask.pixels.astype(np.float32), local, bottom - top, right - left) < 0.5
    distance = cv2.distanceTransform(outside.astype(np.uint8), cv2.DIST_L2, 3)
    patch = shading[top:bottom, left:right]
    background = np.median(patch[distance >= min(halo, distance.max())], axis=0)
    lifted = (patch - background) * feathered(distance, halo)
    return Cutout(lifted.astype(np.float32), left, top, instance, image)

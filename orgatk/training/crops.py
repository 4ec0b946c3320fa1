"""Random crops of labelled images, with the geometry's share of the augmentation."""

import math
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from orgatk.data.dataset import Image, Instance, Pixels
from orgatk.geometry.overlap import areas_of
from orgatk.geometry.warp import similarity, translation, warp, warp_box, warp_mask
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.presets import SegmenterTraining
from orgatk.synthesis.crowds import overlapping_offset
from orgatk.training.compositor import Cutout, feathered, lay_over

CACHE_BYTES = 1 << 30
CROWD_HALO = 4.5
ON_OBJECT_SHARE = 0.5
COARSER_SHARE = 0.07
"""Crops from an octave further on, which show that a well or a crowd is not one large object."""
NEAR_LABELS_SHARE = 0.85
"""The rest fall anywhere, so that well rims and debris far from any label are learnt too."""


@dataclass
class Crop:
    shading: np.ndarray
    instances: list[tuple[Instance, np.ndarray]]
    """Each with the matrix from its mask's coordinates to the crop's."""


class ShadingCache:
    """The shading of the images used last, up to a fixed amount of memory."""

    def __init__(self, preprocessing: Preprocessing) -> None:
        self._preprocessing = preprocessing
        self._entries: OrderedDict[tuple[Pixels, int], np.ndarray] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def __call__(self, image: Image, octave: int = 0) -> np.ndarray:
        key = image.source, octave
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key]
        shading = self._preprocessing.shading_of(image, octave)
        with self._lock:
            if self._entries.setdefault(key, shading) is shading:
                self._bytes += shading.nbytes
            while self._bytes > CACHE_BYTES and len(self._entries) > 1:
                self._bytes -= self._entries.popitem(last=False)[1].nbytes
        return shading


def pick_image(images: Sequence[Image], rng: np.random.Generator) -> Image:
    """Of a few images drawn at random, a larger one with more objects is the likelier."""
    few = [images[index] for index in rng.integers(len(images), size=8)]
    worth = np.sqrt([(len(i.instances) + 2.0) * i.height * i.width for i in few])
    return few[rng.choice(len(few), p=worth / worth.sum())]


def pick_octave(image: Image, preprocessing: Preprocessing, rng: np.random.Generator) -> int:
    """How often to halve the image: as often as inference will, to find one of its objects."""
    whole_frame = int(rng.random() < COARSER_SHARE)
    if not image.objects:
        return whole_frame
    length = image.objects[rng.integers(len(image.objects))].mask.length * preprocessing.scale_of(
        image
    )
    return max(math.ceil(math.log2(length / preprocessing.reach)), 0) + whole_frame


def crop_centre(
    image: Image, to_shading: np.ndarray, size: float, rng: np.random.Generator, on_object: float
) -> np.ndarray:
    """Near an object or anywhere, but keeping most of the crop on the image."""
    extent = (to_shading @ (image.width, image.height, 0))[:2]
    inset = np.minimum(0.4 * size, extent / 2)
    if (objects := image.objects) and rng.random() < on_object:
        target = to_shading @ (*objects[rng.integers(len(objects))].mask.centre, 1)
        return np.clip(target[:2] + size * rng.uniform(-0.3, 0.3, 2), inset, extent - inset)
    return rng.uniform(inset, extent - inset)


def near_labels(
    image: Image, to_shading: np.ndarray, sigma: float, rng: np.random.Generator
) -> np.ndarray:
    """A draw from the image's masks, blurred: one of their pixels, moved by Gaussian noise."""
    masks = [instance.mask for instance in image.objects]
    areas = areas_of(masks)
    mask = masks[rng.choice(len(masks), p=areas / areas.sum())]
    row, column = np.argwhere(mask.pixels)[rng.integers(mask.area)]
    return (to_shading @ (mask.x + column, mask.y + row, 1))[:2] + rng.normal(0, sigma, 2)


def random_crop(
    image: Image,
    shading: np.ndarray,
    to_shading: np.ndarray,
    size: int,
    recipe: SegmenterTraining,
    rng: np.random.Generator,
) -> Crop:
    allowed = recipe.augmentations
    scale = np.exp(rng.uniform(-1, 1) * recipe.scale_jitter * ("scale" in allowed))
    # Right angles keep their place, since objects cut by an image's border meet it squarely.
    degrees = rng.uniform(0, 360) if rng.random() < 0.7 else 90 * int(rng.integers(4))
    if "crop" not in allowed:
        centre = np.array(shading.shape[1::-1]) / 2
    elif recipe.tile_blur and image.objects and rng.random() < NEAR_LABELS_SHARE:
        centre = near_labels(image, to_shading, recipe.tile_blur, rng)
    else:
        centre = crop_centre(image, to_shading, size / scale, rng, ON_OBJECT_SHARE)
    mirrored = rng.random() < 0.5 and "flip" in allowed
    view = similarity(
        centre, (size / 2, size / 2), degrees * ("rotation" in allowed), scale, mirrored
    )
    matrix = view @ to_shading
    shown = [(i, matrix) for i in image.instances if in_view(i, matrix, size)]
    return Crop(warp(shading, view, size, size, sharp=True), shown)


def add_overlap(
    crop: Crop, cutout: Cutout, preprocessing: Preprocessing, rng: np.random.Generator
) -> None:
    """Lay an object partly over one that is in the crop."""
    to_shading = preprocessing.matrix(cutout.image)
    size, mask = len(crop.shading), cutout.instance.mask
    scale = np.exp(rng.uniform(-0.3, 0.5))
    target = rng.uniform(0, size, 2)
    if hosts := [(i.mask, matrix) for i, matrix in crop.instances if not i.ignored]:
        host, matrix = hosts[rng.integers(len(hosts))]
        radii = (
            np.array([host.extent * magnification(matrix), mask.extent * magnification(to_shading)])
            / 2
        )
        # Objects of like size hide one another most, and are the hard case.
        scale = np.clip(scale * (radii[0] / radii[1]) ** rng.uniform(0, 0.6), 0.6, 2)
        radii[1] *= scale
        target = (matrix @ (*host.centre, 1))[:2] + overlapping_offset(radii, rng)
    centre = (to_shading @ (*mask.centre, 1))[:2]
    view = similarity(centre, target, rng.uniform(0, 360), scale, mirrored=rng.random() < 0.5)
    if in_view(cutout.instance, view @ to_shading, size):
        strength = np.float32(rng.uniform(0.7, 1.1))
        placement = view @ translation(cutout.left, cutout.top)
        lay_over(crop.shading, strength * cutout.shading, placement)
        crop.instances.append((cutout.instance, view @ to_shading))


def add_crowd(crop: Crop, crowd: Crop) -> None:
    """Lay a synthetic crop's objects over a real crop, without the background drawn around them."""
    size = len(crop.shading)
    bare = np.ones((size, size), np.uint8)
    for instance, matrix in crowd.instances:
        mask = warp_mask(instance.mask, matrix, size, size)
        bare[mask.slices] &= ~mask.pixels
    distance = cv2.distanceTransform(bare, cv2.DIST_L2, 3)
    crop.shading += crowd.shading * feathered(distance, CROWD_HALO)
    crop.instances += crowd.instances


def magnification(matrix: np.ndarray) -> float:
    return float(np.hypot(matrix[0, 0], matrix[1, 0]))


def in_view(instance: Instance, matrix: np.ndarray, size: int) -> bool:
    box = warp_box(instance.mask.box, matrix)
    return bool(box[:2].max() < size and box[2:].min() > 0)

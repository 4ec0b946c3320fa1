"""Instance-level augmentation: scale, rotate and translate each object on its own."""

from dataclasses import replace

import numpy as np

from orgatk.choices import Strategy
from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.provenance import Provenance
from orgatk.geometry.warp import similarity, warp_mask
from orgatk.progress import track
from orgatk.synthesis.appearance import measured

SCALES = 0.9, 1.1
SHIFTS = 1, 10


def augment_dataset(dataset: Dataset, strategy: Strategy, seed: int = 0) -> Dataset:
    labeled = dataset.outlined_part()
    images = (
        augment_image(image, strategy, np.random.default_rng([seed, index]))
        for index, image in enumerate(track(labeled.images, "Augmenting"))
    )
    return replace(labeled, images=tuple(images), provenance=Provenance(strategy=strategy))


def augment_image(image: Image, strategy: Strategy, rng: np.random.Generator) -> Image:
    image = measured(image)
    if strategy == "none":
        return image
    moved = (_moved(instance, image, strategy, rng) for instance in image.objects)
    return replace(image, pixels=None, instances=tuple(i for i in moved if i.mask.area))


def _moved(
    instance: Instance, image: Image, strategy: Strategy, rng: np.random.Generator
) -> Instance:
    # All three are always drawn, so that strategies with one seed differ only in which they use.
    scale, degrees = rng.uniform(*SCALES), rng.uniform(0, 360)
    shift = rng.integers(*SHIFTS, size=2, endpoint=True) * rng.choice([-1, 1], 2)

    # The cut side of an object at the border is no outline, so it must not come into view.
    mask = instance.mask
    left, top, right, bottom = mask.box
    at_start = np.array([left, top]) <= 1
    at_end = np.array([right, bottom]) >= (image.width - 1, image.height - 1)
    cut = at_start | at_end
    pivot = np.where(at_start, (left, top), np.where(at_end, (right, bottom), mask.centre))
    matrix = similarity(
        pivot,
        pivot + shift * ~cut * ("T" in strategy),
        degrees if "R" in strategy and not cut.any() else 0,
        scale if "S" in strategy else 1,
    )
    return replace(instance, mask=warp_mask(mask, matrix, image.height, image.width))

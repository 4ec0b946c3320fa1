"""Deal labelled images into two folds, so that a model trained on one can be tried on the other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orgatk.data.dataset import Image, Instance
from orgatk.data.mask import Mask

MOST_IN_ONE_IMAGE = 2 / 3
"""Of the objects. An image with more is cut in two, or the other fold would have too few."""


def folds_of(images: Sequence[Image]) -> list[list[Image]]:
    """Two, with about as many objects in each, or none if one would have no object."""
    parts = sorted(images, key=lambda image: -len(image.objects))
    if len(parts[0].objects) > MOST_IN_ONE_IMAGE * sum(len(part.objects) for part in parts):
        parts[:1] = _halves(parts[0])
    folds: list[list[Image]] = [[], []]
    objects = [0, 0]
    for part in parts:
        emptier = min(0, 1, key=lambda fold: (objects[fold], len(folds[fold])))
        folds[emptier].append(part)
        objects[emptier] += len(part.objects)
    return folds if all(objects) else []


def _halves(image: Image) -> list[Image]:
    """The image twice, each with what lies on one side of its middle object ignored."""
    middle = round(float(np.median([i.mask.centre[0] for i in image.objects])))

    def between(left: int, right: int) -> Image:
        instances = [
            replace(i, ignored=i.ignored or not left <= i.mask.centre[0] < right)
            for i in image.instances
        ]
        outside = np.ones((image.height, image.width), bool)
        outside[:, left:right] = False
        categories = sorted({i.category for i in image.objects})
        hidden = [Instance(Mask.trimmed(outside), each, ignored=True) for each in categories]
        return image.labeled(instances + hidden)

    return [between(0, middle), between(middle, image.width)]

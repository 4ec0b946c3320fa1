"""A sample of a plate's pixels that takes in every field, where there is no time for them all."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orgatk.data.dataset import Image
from orgatk.data.footprint import Box
from orgatk.data.mask import Mask
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.sources.recorded import source_of

LEAST_SIDE = 640
"""At working size. A smaller region would cut most of the large objects."""
MOST_SHARE = 0.7
"""An image of which more could be taken is taken whole."""


def working_pixels(image: Image, preprocessing: Preprocessing) -> float:
    return image.height * image.width * preprocessing.scale_of(image) ** 2


def spread_over(
    images: Sequence[Image], preprocessing: Preprocessing, pixels: float, seed: int = 0
) -> list[Image]:
    """A random region of each large image, so that all come to about `pixels` at working size."""
    share = pixels / max(sum(working_pixels(i, preprocessing) for i in images), 1)
    rng = np.random.default_rng(seed)

    def sampled(image: Image) -> Image:
        own = max(share, LEAST_SIDE**2 / working_pixels(image, preprocessing))
        if own > MOST_SHARE:
            return image
        size = np.array([image.width, image.height])
        sides = np.ceil(size * math.sqrt(own)).astype(int)
        left, top = (int(rng.integers(room, endpoint=True)) for room in size - sides)
        return region_of(image, (left, top, left + int(sides[0]), top + int(sides[1])))

    return list(map(sampled, images))


def region_of(image: Image, box: Box) -> Image:
    """With its outlines cut to it. An image that is not simply a file's stays whole."""
    source = source_of(image.pixels) if image.pixels else None
    if not source or image.view.region or image.view.extracted:
        return image
    left, top, right, bottom = box
    view, height, width = replace(image.view, region=box), bottom - top, right - left
    cut = (
        replace(
            i,
            mask=Mask(i.mask.pixels, i.mask.x - left, i.mask.y - top).cut_to(height, width),
            points=tuple((x - left, y - top) for x, y in i.points),
        )
        for i in image.instances
    )
    return replace(
        image,
        height=height,
        width=width,
        pixels=source.seen_as(view),
        view=view,
        instances=tuple(instance for instance in cut if instance.mask.area),
    )

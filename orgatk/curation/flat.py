"""Flat labels give each pixel to one object, so a hidden part was never drawn."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.mask import Mask
from orgatk.geometry.cover import overlapped_shares
from orgatk.geometry.overlap import overlapping_pairs
from orgatk.geometry.sheets import table_of

SLIP = 0.05
"""Outlines that were meant only to meet may share this much of an object."""
MIN_BITE = 0.04
"""The share of an object's convex hull that a neighbour must take, to be lying over it."""
MOST_HIDDEN = 0.75
"""Where more objects than this share have a bite, that is simply their shape."""


def with_hidden_ignored(labeled: Dataset) -> Dataset:
    """Partly hidden objects become ignored regions, in the images whose labels are flat.

    Taught as they are drawn, they would undo the whole shapes that made overlaps teach.
    """
    if labeled.is_of_thin_objects:
        return labeled
    flat = [
        image
        for image in labeled.images
        if overlapped_shares(table_of(image.objects, image)).max(initial=0) <= SLIP
    ]
    hidden = {instance for image in flat for instance in _hidden(image)}
    if len(hidden) > MOST_HIDDEN * sum(len(image.objects) for image in flat):
        return labeled
    return labeled.with_images(
        image.labeled(replace(i, ignored=True) if i in hidden else i for i in image.instances)
        for image in labeled.images
    )


def _hidden(image: Image) -> Iterator[Instance]:
    objects, masks = image.objects, [instance.mask for instance in image.objects]
    hulls = list(map(_hull, masks))
    for index, other, shared in zip(*overlapping_pairs(hulls, masks), strict=True):
        alike = index != other and objects[index].category == objects[other].category
        if alike and shared > MIN_BITE * hulls[index].area:
            yield objects[index]


def _hull(mask: Mask) -> Mask:
    filled = mask.pixels.astype(np.uint8)
    cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(filled)), 1)
    return Mask(filled.view(bool), mask.x, mask.y)

"""What the generator draws from: contours, or the baseline's layers of filled masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from orgatk.choices import Style
from orgatk.curation.merging import union
from orgatk.data.appearance import Sketching
from orgatk.data.dataset import Dataset, Image
from orgatk.data.mask import Mask
from orgatk.errors import OrgatkError
from orgatk.geometry.overlap import shared_areas
from orgatk.geometry.warp import pixel_box
from orgatk.synthesis.appearance import CLASSES, class_of, class_thresholds, with_appearance

# A contour fades inwards over this many pixels, which tells the generator its inner side.
CONTOUR_WIDTH = 4
# Outlines of objects that the border cuts often stop this many pixels short of it.
BORDER_SLACK = 2


def sketch(image: Image, sketching: Sketching) -> np.ndarray:
    """uint8 (layers, height, width, classes). Contours need one layer however they cross."""
    objects, as_contours = image.objects, sketching.style == "contours"
    masks = [instance.mask for instance in objects]
    layers = [0] * len(masks) if as_contours else assign_layers(masks)
    shape = max(layers, default=0) + 1, image.height, image.width, len(CLASSES)
    drawn = np.zeros(shape, np.uint8)
    for instance, mask, layer in zip(objects, masks, layers, strict=True):
        assert instance.appearance, "appearance is measured before sketching"
        ink = _contour(mask, image) if as_contours else mask.pixels * np.uint8(255)
        paper = drawn[layer, ..., class_of(instance.appearance, sketching.thresholds)][mask.slices]
        np.maximum(paper, ink, out=paper)
    return drawn


def contour_set(datasets: Sequence[Dataset], style: Style) -> Dataset:
    """The data sets as one, measured. The first sets the class thresholds."""
    parts = [with_appearance(dataset.outlined_part()) for dataset in datasets]
    sketching = Sketching(style, class_thresholds(parts[0].images))
    return union(parts, parts[0].name).with_provenance(sketches=sketching)


def sketching_of(dataset: Dataset) -> Sketching:
    """The one that `contours` recorded."""
    if not dataset.provenance.sketches:
        raise OrgatkError(f"{dataset.name} holds no contours. Make them with `orgatk contours`.")
    return dataset.provenance.sketches


def assign_layers(masks: Sequence[Mask]) -> list[int]:
    """The lowest layer for each mask on which it overlaps no earlier one."""
    overlaps = shared_areas(masks, masks) > 0
    layers: list[int] = []
    for index in range(len(masks)):
        taken = {layers[other] for other in np.flatnonzero(overlaps[index, :index])}
        layers.append(min(set(range(len(taken) + 1)) - taken))
    return layers


def _contour(mask: Mask, image: Image) -> np.ndarray:
    """Where the image's border cuts an object there is no rim, so no contour is drawn."""
    padded = np.add(mask.box, (-1, -1, 1, 1))
    left, top, right, bottom = pixel_box(padded, image.height, image.width)
    inside = mask.within(left, top, right, bottom)
    y, x = np.ogrid[top:bottom, left:right]
    to_border = np.minimum(np.minimum(y, image.height - 1 - y), np.minimum(x, image.width - 1 - x))
    rimless = inside | (to_border < BORDER_SLACK)
    depth = cv2.distanceTransform(rimless.view(np.uint8), cv2.DIST_L2, 3)
    ink = np.clip(1 - (depth - 1) / CONTOUR_WIDTH, 0, 1) * inside
    height, width = mask.pixels.shape
    return (255 * ink[mask.y - top :, mask.x - left :][:height, :width]).astype(np.uint8)

"""What a segmenter learns from comparing its output with labels: its threshold and offset.

Labelling tools disagree on whether a vertex is a pixel's centre or its corner, so a whole data
set is often half a pixel off its objects. Turned and mirrored in training, that offset would blur
every edge, and on a 20 px object it costs several points of IoU. So it is measured, taken out of
the labels for training, and put back in predictions.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from orgatk.choices import TAIL_SCORE
from orgatk.data.dataset import Image
from orgatk.geometry.overlap import ious
from orgatk.inference.predict import predict_images
from orgatk.metrics.matching import Comparison
from orgatk.metrics.segmentation import best_threshold, score
from orgatk.models.segmenter import Segmenter

MIN_PAIRS = 10
MIN_IOU = 0.7
MAX_OFFSET = 1.5
PIXEL_BUDGET, OFFSET_BUDGET = 6_000_000, 1_500_000
LEAST_COST = 256**2


def affordable(images: Sequence[Image], scale: float, pixels: int = PIXEL_BUDGET) -> list[Image]:
    """As many images with objects as take a few seconds to predict, and at least one."""
    filled = [image for image in images if image.objects]
    shuffled = [filled[index] for index in np.random.default_rng(0).permutation(len(filled))]
    cost = np.cumsum([max(i.height * i.width * scale**2, LEAST_COST) for i in shuffled])
    return shuffled[: int(np.searchsorted(cost, pixels)) + 1]


def label_offset(model: Segmenter, images: Sequence[Image]) -> tuple[float, float]:
    """From these labels to their objects. With too few to tell, it is the model's own."""
    preprocessing, shifts = model.card.preprocessing, []
    images = affordable(images, preprocessing.scale, OFFSET_BUDGET)
    for truth, found in zip(images, predict_images(images, model, 0.3, unmix=False), strict=True):
        true_masks, masks = ([i.mask for i in image.objects] for image in (truth, found))
        for row, column in np.argwhere(ious(masks, true_masks) > MIN_IOU):
            shifts.append(masks[row].centroid - true_masks[column].centroid)
    if len(shifts) < MIN_PAIRS:
        return preprocessing.label_offset
    offset = np.median(shifts, axis=0) + preprocessing.label_offset
    x, y = np.clip(offset, -MAX_OFFSET, MAX_OFFSET).round(3).tolist()
    return x, y


def counting_threshold(model: Segmenter, images: Sequence[Image]) -> float | None:
    """The one at which the model finds as many objects as these images hold."""
    counted = same_count(images, predict_images(images, model, TAIL_SCORE)) if images else None
    return counted and round(counted, 3)


def scores_at(
    model: Segmenter, images: Sequence[Image], threshold: float | None = None
) -> tuple[float, dict[str, float]]:
    """With no threshold, at the best one."""
    found = predict_images(images, model, TAIL_SCORE)
    comparison = Comparison.of(list(zip(images, found, strict=True)))
    threshold = threshold or best_threshold(comparison)
    return threshold, score(comparison, threshold)


def same_count(before: Iterable[Image], found: Iterable[Image]) -> float | None:
    """The score that keeps as many objects as there were, if there are any.

    A model grows sure of what it is taught, so a fixed threshold would let in more and more.
    """
    scores = sorted((i.confidence for image in found for i in image.instances), reverse=True)
    return min(scores[: sum(len(image.objects) for image in before)], default=None)

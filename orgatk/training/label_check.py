"""Notice images in which only some of the objects were outlined."""

import logging
from collections.abc import Sequence

import numpy as np

from orgatk.data.dataset import Image
from orgatk.geometry.overlap import areas_of, overlapping_pairs
from orgatk.inference.predict import predict_images
from orgatk.models.segmenter import Segmenter
from orgatk.training.calibration import affordable

log = logging.getLogger(__name__)

PIXEL_BUDGET = 20_000_000
CHECK_STEP, CHECK_SHARE = 800, 0.8
"""Whichever is first. Sooner the model takes debris for objects, and later it knows the gaps."""
FEWEST_STEPS = 200
MIN_SCORE = 0.25
LEAST_MEDIAN_SCORE = 0.4
FEWEST_STRAYS = 3
STRAY_SHARE = 0.35
"""Finds away from any label, for each label, from which an image is suspect."""
CREDIBLE = 0.95
"""Of the median score on labels. It is relative, since missing labels lower every score."""


def warn_of_missing_labels(model: Segmenter, images: Sequence[Image]) -> None:
    images = affordable(images, model.card.preprocessing, PIXEL_BUDGET)
    found = predict_images(images, model, MIN_SCORE, unmix=False)
    sorted_out = [_scores(*pair) for pair in zip(images, found, strict=True)]
    on_labels = [score for agreed, _ in sorted_out for score in agreed]
    if len(on_labels) < FEWEST_STRAYS or np.median(on_labels) < LEAST_MEDIAN_SCORE:
        return
    for image, (_, strays) in zip(images, sorted_out, strict=True):
        count = np.count_nonzero(strays >= CREDIBLE * np.median(on_labels))
        if count >= max(FEWEST_STRAYS, STRAY_SHARE * len(image.objects)):
            log.warning(
                "%s seems only partly labelled: it has %d labels, and %d or more unlabelled "
                "objects. Outline those, or cover them with an __ignore__ shape",
                *(image.title, len(image.objects), count),
            )


def _scores(truth: Image, found: Image) -> tuple[np.ndarray, np.ndarray]:
    """Those of the finds that lie on a label or an ignored region, and those of the others."""
    masks = [instance.mask for instance in found.instances]
    pairs = overlapping_pairs(masks, [instance.mask for instance in truth.instances])
    covered = np.bincount(pairs.first, pairs.shared, len(masks)) > areas_of(masks) / 2
    scores = np.array([instance.confidence for instance in found.instances])
    return scores[covered], scores[~covered]

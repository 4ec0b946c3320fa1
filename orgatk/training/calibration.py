"""What a segmenter learns from comparing its output with labels: its threshold and offset.

Labelling tools disagree on whether a vertex is a pixel's centre or its corner, so a whole data
set is often half a pixel off its objects. Turned and mirrored in training, that offset would blur
every edge, and on a 20 px object it costs several points of IoU. So it is measured, taken out of
the labels for training, and put back in predictions.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orgatk.choices import TAIL_SCORE
from orgatk.curation.regions import spread_over, working_pixels
from orgatk.data.dataset import Image
from orgatk.geometry.overlap import ious
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.inference.predict import predict_images
from orgatk.metrics.matching import Comparison
from orgatk.metrics.segmentation import average_precision, best_threshold, score
from orgatk.models.segmenter import Segmenter

MIN_PAIRS = 30
"""An offset from fewer is so noisy that it can cost 2 points of mAP."""
MIN_IOU = 0.7
MAX_OFFSET = 1.5
LABELED_BUDGET, SAMPLE_BUDGET, OFFSET_BUDGET = 16_000_000, 6_000_000, 1_500_000
"""In pixels at working size. A million take under a second to predict."""
LEAST_COST = 256**2
SPREAD_OF_LABS, SPREAD_OF_ONE_OBJECT = 0.035, 0.5
"""Standard deviations: of the thresholds that like data sets need, and of one found from a label.

The second falls with the square root of the number of labels.
"""


@dataclass(frozen=True)
class Trial:
    """A model beside labelled images, which it predicts at most once."""

    model: Segmenter
    images: Sequence[Image]
    held_out: bool = False

    def of(self, model: Segmenter) -> "Trial":
        """Another model's, on the same images."""
        return replace(self, model=model)

    @property
    def kind(self) -> str:
        return "validation" if self.held_out else "training"

    @cached_property
    def found(self) -> list[Image]:
        return list(predict_images(self.images, self.model, TAIL_SCORE))

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison.of(list(zip(self.images, self.found, strict=True)))

    @property
    def map(self) -> float:
        return round(100 * float(average_precision(self.comparison).mean()), 2)

    def scores(self, threshold: float) -> dict[str, float]:
        return score(self.comparison, threshold)

    def threshold(self) -> float:
        """The one to use on new images. On held-out ones it has the best F1.

        On its training images the F1 is flat, and its peak is luck. That one gives too many new
        objects, and the one that matches their count too few.
        """
        best = best_threshold(self.comparison)
        return best if self.held_out else round((best + counting_threshold([self])) / 2, 3)


def counting_threshold(trials: Sequence[Trial]) -> float:
    """The one at which the models find as many objects as their images hold."""
    scores = np.concatenate([t.comparison.scores[t.comparison.pairs(0)[1]] for t in trials])
    if not len(scores):
        return trials[0].model.card.threshold
    last = min(sum(len(trial.comparison.true) for trial in trials), len(scores)) - 1
    return round(float(np.sort(scores)[::-1][last : last + 2].mean()), 3)


def tempered_threshold(trials: Sequence[Trial], usual: float) -> float:
    """The counting one, drawn towards what such models usually need.

    A few labels give a noisy one, so it moves as far as chance can account for the gap
    (empirical Bayes).
    """
    own, objects = counting_threshold(trials), sum(len(t.comparison.true) for t in trials)
    noise = SPREAD_OF_ONE_OBJECT**2 / objects
    chance = noise / max(noise + SPREAD_OF_LABS**2, (own - usual) ** 2)
    return round(own + chance * (usual - own), 3)


def affordable(images: Sequence[Image], preprocessing: Preprocessing, pixels: int) -> list[Image]:
    """Images with objects, or regions of them, of about `pixels` in all. At least one."""
    filled = [image for image in images if image.objects]
    parts = [part for part in spread_over(filled, preprocessing, pixels) if part.objects] or filled
    shuffled = [parts[index] for index in np.random.default_rng(0).permutation(len(parts))]
    cost = np.cumsum([max(working_pixels(i, preprocessing), LEAST_COST) for i in shuffled])
    return shuffled[: int(np.searchsorted(cost, pixels)) + 1]


def label_offset(model: Segmenter, images: Sequence[Image]) -> tuple[float, float]:
    """From these labels to their objects. With too few to tell, it is the model's own."""
    preprocessing, shifts = model.card.preprocessing, []
    images = affordable(images, preprocessing, OFFSET_BUDGET)
    for truth, found in zip(images, predict_images(images, model, 0.3, unmix=False), strict=True):
        true_masks, masks = ([i.mask for i in image.objects] for image in (truth, found))
        for row, column in np.argwhere(ious(masks, true_masks) > MIN_IOU):
            shifts.append(masks[row].centroid - true_masks[column].centroid)
    if len(shifts) < MIN_PAIRS:
        return preprocessing.label_offset
    offset = np.median(shifts, axis=0) + preprocessing.label_offset
    x, y = np.clip(offset, -MAX_OFFSET, MAX_OFFSET).round(3).tolist()
    return x, y


def same_count(before: Iterable[Image], found: Iterable[Image]) -> float | None:
    """The score that keeps as many objects as there were, if there are any.

    A model grows sure of what it is taught, so a fixed threshold would let in more and more.
    """
    scores = sorted((i.confidence for image in found for i in image.instances), reverse=True)
    return min(scores[: sum(len(image.objects) for image in before)], default=None)

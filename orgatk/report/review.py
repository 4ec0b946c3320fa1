"""What there is to check in each image: which finds count, and which the truth contradicts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from orgatk.analysis.doubt import doubt
from orgatk.data.dataset import Dataset, Image, Instance, Status
from orgatk.metrics.matching import HIT_IOU, Comparison
from orgatk.metrics.pairing import pair_images, scorable

Verdict = Literal["found", "unmixed", "false", "missed", "unjudged", "under"]
COLOURS: Mapping[Verdict, tuple[int, int, int]] = {
    "found": (0, 229, 255),
    "unmixed": (255, 234, 0),
    "false": (255, 109, 0),
    "missed": (255, 64, 255),
    "unjudged": (150, 160, 255),
    "under": (70, 220, 70),
}
NAMES: Mapping[Verdict, str] = {
    "found": "found",
    "unmixed": "unmixed",
    "false": "false find",
    "missed": "missed",
    "unjudged": "not judged",
    "under": "under the threshold",
}


@dataclass(frozen=True)
class Thresholds:
    """The scores that a reader can choose among. A level is an index into them."""

    scores: np.ndarray
    start: int
    """The level at which a report opens."""
    recorded: float
    """The data set's own threshold."""

    @classmethod
    def of(cls, dataset: Dataset, min_score: float | None = None) -> "Thresholds":
        lowest = dataset.provenance.min_score or 0
        start = dataset.at_threshold(min_score).threshold or lowest
        hundredths = np.arange(101) / 100
        is_scored = any(instance.score is not None for instance in dataset.objects)
        scores = np.union1d(hundredths[is_scored & (hundredths >= lowest)], [start])
        return cls(scores, int(scores.searchsorted(start)), dataset.threshold or 0)

    def last_level(self, instance: Instance) -> int:
        """The highest at which it counts, or -1. A mended find counts up to the recorded one."""
        counts = not self.recorded or instance.counts_at(self.recorded)
        floor = self.recorded if counts else -np.inf
        return int(self.scores.searchsorted(max(instance.confidence, floor), "right")) - 1


@dataclass(frozen=True)
class Judgement:
    """An image against its truth, as F1 counts it. Each array has a flag for every level."""

    false: dict[int | None, np.ndarray]
    """By the ids of the finds."""
    missed: dict[Instance, np.ndarray]


@dataclass(frozen=True)
class Review:
    image: Image
    """With all its finds, whatever they score."""
    counted: Image
    """With those that count at the starting level."""
    judgement: Judgement | None
    """None where there is no truth for it."""
    doubt: float
    """Up to 1, and more for an image that is unreadable or that outlines do not account for."""


@dataclass(frozen=True)
class Reviews:
    dataset: Dataset
    """With all its finds, under the ids that its file has."""
    thresholds: Thresholds
    each: list[Review]
    has_truth: bool

    @classmethod
    def of(
        cls, dataset: Dataset, truth: Dataset | None = None, min_score: float | None = None
    ) -> "Reviews":
        dataset = dataset.numbered()
        thresholds, counted = Thresholds.of(dataset, min_score), dataset.at_threshold(min_score)
        judgements = _judgements(scorable(truth), dataset, thresholds) if truth else {}
        each = [
            Review(image, kept, judgements.get(image.id), _doubt(image, counted.threshold))
            for image, kept in zip(dataset.images, counted.confident().images, strict=True)
        ]
        return cls(dataset, thresholds, each, truth is not None)

    def verdicts(self, review: Review) -> dict[Instance, Verdict]:
        """At the starting level: for the true objects that were missed, and then for the finds."""
        level, judgement, finds = self.thresholds.start, review.judgement, review.counted.objects
        if self.has_truth and not judgement:
            return dict.fromkeys(finds, "unjudged")
        plain: dict[Instance, Verdict] = {
            find: "found" if find.parent is None else "unmixed" for find in finds
        }
        if not judgement:
            return plain
        missed = [true for true, flags in judgement.missed.items() if flags[level]]
        false = [find for find in finds if judgement.false[find.id][level]]
        return {**dict.fromkeys(missed, "missed"), **plain, **dict.fromkeys(false, "false")}


def _doubt(image: Image, threshold: float | None) -> float:
    if image.status is Status.UNREADABLE:
        return 3
    return 1 + (image.unexplained or 0) if image.is_unexplained else doubt(image.objects, threshold)


def _judgements(
    truth: Dataset, dataset: Dataset, thresholds: Thresholds
) -> dict[int | None, Judgement]:
    """By the ids of the images."""
    # An image that only the truth has is paired with a blank, which has no place in a report.
    ours = {(image.id, image.key) for image in dataset.images if image.is_outlined}
    pairs = [pair for pair in pair_images(truth, dataset) if (pair[1].id, pair[1].key) in ours]
    if not pairs:
        return {}
    comparison = Comparison.of(pairs)
    found, true = comparison.found, comparison.true
    by_level = replace(comparison, scores=np.array([*map(thresholds.last_level, found.instances)]))
    errors = [_errors(by_level, level) for level in range(len(thresholds.scores))]
    false, missed = (np.transpose(flags) for flags in zip(*errors, strict=True))
    each = [Judgement({}, {}) for _ in pairs]
    for owner, instance, flags in zip(found.images, found.instances, false, strict=True):
        each[owner].false[instance.id] = flags
    for owner, instance, flags in zip(true.images, true.instances, missed, strict=True):
        each[owner].missed[instance] = flags
    return {image.id: judgement for (_, image), judgement in zip(pairs, each, strict=True)}


def _errors(comparison: Comparison, least: int) -> tuple[np.ndarray, np.ndarray]:
    """Which finds are false, and which true objects are missed."""
    pairs, false = comparison.pairs(least)
    hits, missed = pairs[pairs.iou > HIT_IOU], comparison.wanted.copy()
    false[hits.rows] = missed[hits.columns] = False
    return false, missed

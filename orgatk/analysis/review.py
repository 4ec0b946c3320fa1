"""What there is to check in each image: its outlines, and what became of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from orgatk.analysis.doubt import doubt
from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.metrics.matching import HIT_IOU, Comparison
from orgatk.metrics.pairing import pair_images, scorable

Verdict = Literal["found", "unmixed", "false", "missed"]
COLOURS: Mapping[Verdict, tuple[int, int, int]] = {
    "found": (0, 229, 255),
    "unmixed": (255, 234, 0),
    "false": (255, 109, 0),
    "missed": (255, 64, 255),
}


@dataclass(frozen=True)
class Review:
    image: Image
    """With the objects that reach the threshold."""
    verdicts: dict[Instance, Verdict]
    """For those, and then for the true objects that were missed."""
    doubt: float
    """Up to 1, and over that for an image that the outlines do not account for."""


def reviews(dataset: Dataset, truth: Dataset | None = None) -> Iterator[Review]:
    whole = dataset.numbered()
    confident = whole.confident()
    pairs = pair_images(scorable(truth), confident) if truth else []
    judged = {found.id: (true, found) for true, found in pairs if found.id is not None}
    for image, with_tail in zip(confident.images, whole.images, strict=True):
        verdicts: dict[Instance, Verdict] = {
            instance: "found" if instance.parent is None else "unmixed"
            for instance in image.objects
        }
        true, found = judged.get(image.id or 0, (None, None))
        if true and found and found.key == image.key:
            false_ids, missed = _errors(true, found)
            verdicts |= {i: "false" for i in image.objects if i.id in false_ids}
            verdicts |= dict.fromkeys(missed, "missed")
        unsure = doubt(with_tail.objects, dataset.threshold)
        yield Review(
            image, verdicts, 1 + (image.unexplained or 0) if image.is_unexplained else unsure
        )


def _errors(truth: Image, found: Image) -> tuple[set[int | None], list[Instance]]:
    """The ids of the false finds, and the missed objects, as F1 counts them."""
    comparison = Comparison.of([(truth, found)])
    pairs, wrong = comparison.pairs(-np.inf)
    hits, missed = pairs[pairs.iou > HIT_IOU], comparison.wanted.copy()
    wrong[hits.rows] = missed[hits.columns] = False
    false_ids = {instance.id for instance in compress(comparison.found.instances, wrong)}
    return false_ids, list(compress(comparison.true.instances, missed))

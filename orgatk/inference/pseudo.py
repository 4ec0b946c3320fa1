"""Pseudo-labels: a teacher's raw output on unlabelled images."""

import logging
import math
import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from orgatk.curation.regions import spread_over
from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.footprint import Footprints
from orgatk.errors import OrgatkError
from orgatk.inference.predict import made_by, predict_images
from orgatk.inference.tta import TRANSFORMS
from orgatk.inference.zoom import zoomed
from orgatk.models.segmenter import Segmenter
from orgatk.progress import reporting
from orgatk.resuming.journal import Journal, resumed

log = logging.getLogger(__name__)

PIXELS_PER_SECOND = {"cpu": 1.5e6, "cuda": 2e7}
"""On a modest machine. Regions are sized by this, as the clock would not give them again."""


def pseudo_label(
    dataset: Dataset,
    model: Segmenter,
    box_threshold: float | None = None,
    pixel_threshold: float = 0.5,
    *,
    exclude: Sequence[Dataset] = (),
    labeled: Sequence[Dataset] = (),
    tta: int = 1,
    minutes: float | None = None,
    seed: int = 0,
    journal: Journal | None = None,
) -> Dataset:
    """With `minutes`, only as many images as fit, chosen at random, and a region of large ones.

    Pictures that are also in `exclude` are left out, whatever their names, and so are the
    fields that they were cut from. Of `labeled`, only the very pictures are.
    """
    if box_threshold is None:
        box_threshold = model.card.pseudo_threshold or model.card.threshold
    dataset = zoomed(dataset, model.card.preprocessing)
    with_fields = [each for image in _held_out_of(exclude) for each in image.footprints()]
    pictures = [image.footprints()[0] for image in _held_out_of(labeled)]
    held_out = Footprints(with_fields + pictures)
    seconds = 60 * (minutes or math.inf)
    budget = seconds * PIXELS_PER_SECOND[model.device.type] / tta
    parts = spread_over(dataset.images, model.card.preprocessing, budget, seed)
    order = np.random.default_rng(seed).permutation(len(dataset.images)).tolist()
    taken: list[int] = []

    def candidates() -> Iterator[Image]:
        started, done = time.monotonic(), 0
        with reporting("Pseudo-labelling") as report:
            for done, index in enumerate(order, 1):
                if not dataset.images[index].is_among(held_out):
                    taken.append(index)
                    yield parts[index]
                share = max(done / len(order), (time.monotonic() - started) / seconds)
                report(share, f"{done}/{len(order)}")
                if share >= 1 and taken:
                    break
        if done > len(taken):
            log.info("Left out %d images that are labelled or held out", done - len(taken))
        if done < len(order):
            log.info("Time allowed for %d of the %d images", done, len(order))

    def label(images: Iterable[Image]) -> Iterator[Image]:
        return predict_images(
            images, model, box_threshold, False, pixel_threshold, TRANSFORMS[:tta]
        )

    found = list(resumed(label, candidates(), journal))
    whole = not dataset.is_shard  # One shard may well hold nothing.
    if whole and not found:
        raise OrgatkError(f"Every image of {dataset.name} is also among those to leave out.")
    if regions := sum(bool(image.view.region) for image in found):
        log.info("Of %d large images, time allowed for one region each", regions)
    result = dataset.with_images(found[position] for position in np.argsort(taken))
    if whole and not result.objects:
        raise OrgatkError(
            f"The teacher found nothing in {dataset.name} at a score of {box_threshold:g} or more. "
            "Look at the images, and label a few or lower --box-threshold."
        )
    return made_by(model, result, box_threshold, box_threshold)


def _held_out_of(datasets: Sequence[Dataset]) -> Iterator[Image]:
    return (image for dataset in datasets for image in _held_out(dataset))


def _held_out(dataset: Dataset) -> tuple[Image, ...]:
    """A labelled data set may also list the very images that are waiting for pseudo-labels."""
    statuses = (
        (Status.LABELED, Status.PREDICTED, Status.UNANNOTATED)
        if dataset.objects
        else (Status.UNLABELED,)
    )
    return dataset.with_status(*statuses).images or dataset.images

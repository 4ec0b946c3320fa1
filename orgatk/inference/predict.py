"""Find the objects in images."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.shards import shard_note
from orgatk.formats.journal import Journal
from orgatk.inference import engine
from orgatk.inference.engine import Encoded
from orgatk.inference.poses import POSES, UPRIGHT, Pose, voted
from orgatk.inference.repeats import without_repeats
from orgatk.inference.resuming import resumed
from orgatk.inference.unmix import Tally, unmix_tiles
from orgatk.models.segmenter import Segmenter
from orgatk.progress import track

TAIL_SCORE = 0.05
"""Predictions down to this score add to mAP."""
MIN_PARENT_SCORE = 0.3
SEAM_SLACK = 8
"""Two tiles may each place an object's centre in the other's core, so cores overlap a little."""


def predict_dataset(
    dataset: Dataset,
    model: Segmenter,
    min_score: float | None = None,
    unmix: bool = True,
    journal: Journal | None = None,
    poses: int = 1,
) -> Dataset:
    """The finished result. `min_score` defaults to the model's threshold."""
    threshold = model.card.threshold
    min_score = threshold if min_score is None else min_score
    label = partial(
        predict_images, model=model, min_score=min_score, unmix=unmix, poses=POSES[:poses]
    )
    images = resumed(label, track(dataset.images, "Predicting"), journal)
    return made_by(model, dataset.with_images(images), max(min_score, threshold))


def predict_images(
    images: Iterable[Image],
    model: Segmenter,
    min_score: float,
    unmix: bool = True,
    pixel_threshold: float = 0.5,
    poses: Sequence[Pose] = UPRIGHT,
) -> Iterator[Image]:
    unmix = unmix and model.unmixes
    # A find that is too faint to keep still counts in a vote.
    faintest = min_score if len(poses) == 1 else min(min_score, TAIL_SCORE)

    def work(encoded: Encoded) -> list[list[Instance]]:
        if not unmix:
            return _detect(encoded, faintest, pixel_threshold)
        # Unmixing sees the same masks at any `min_score`, so a higher one only cuts the result.
        floor = min(faintest, MIN_PARENT_SCORE)
        found = _detect(encoded, floor, pixel_threshold)
        parents = [[i for i in each if i.confidence >= MIN_PARENT_SCORE] for each in found]
        unmixed = unmix_tiles(encoded, parents, min(floor, model.card.threshold), Tally())
        return [
            [i for i in (*settled, *each[len(judged) :]) if i.confidence >= faintest]
            for settled, each, judged in zip(unmixed, found, parents, strict=True)
        ]

    for image in engine.run(model, images, work, poses):
        # An object on the line between two tiles' cores can be claimed by both.
        found = voted(image.instances, len(poses))
        yield replace(image, instances=tuple(i for i in found if i.confidence >= min_score))


def made_by(model: Segmenter, dataset: Dataset, threshold: float) -> Dataset:
    return replace(
        dataset,
        categories=model.card.categories,
        made_with=model.file,
        threshold=threshold,
        notes=shard_note(dataset) | ({"points": model.card.points} if model.card.points else {}),
    )


def _detect(encoded: Encoded, min_score: float, pixel_threshold: float) -> list[list[Instance]]:
    detections = encoded.model.detect(encoded.features, encoded.size, min_score)
    found: list[list[Instance]] = [[] for _ in encoded.tiles]
    for tile, instance in encoded.instances(detections, pixel_threshold):
        likely = instance.mask.area and instance.confidence >= min_score
        if likely and encoded.tiles[tile].owns(instance.mask, SEAM_SLACK):
            found[tile].append(instance)
    return [without_repeats(each) for each in found]

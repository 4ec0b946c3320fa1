"""Find the objects in images."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from orgatk.choices import TAIL_SCORE
from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.errors import first_few
from orgatk.formats.journal import Journal
from orgatk.inference import engine
from orgatk.inference.engine import Encoded
from orgatk.inference.poses import POSES, UPRIGHT, Pose, voted
from orgatk.inference.repeats import without_repeats
from orgatk.inference.resuming import resumed
from orgatk.inference.unmix import Tally, unmix_tiles
from orgatk.inference.zoom import zoomed
from orgatk.models.segmenter import Segmenter
from orgatk.progress import track

log = logging.getLogger(__name__)

MIN_PARENT_SCORE = 0.3


def predict_dataset(
    dataset: Dataset,
    model: Segmenter,
    min_score: float | None = None,
    unmix: bool = True,
    journal: Journal | None = None,
    poses: int = 1,
    min_diameter: float = 0,
) -> Dataset:
    """The finished result. `min_score` defaults to the model's threshold."""
    dataset, threshold = zoomed(dataset, model.card.framing), model.card.threshold
    min_score = threshold if min_score is None else min_score
    label = partial(
        predict_images,
        model=model,
        min_score=min_score,
        unmix=unmix,
        poses=POSES[:poses],
        min_diameter=min_diameter,
    )
    images = resumed(label, track(dataset.images, "Predicting"), journal)
    return made_by(model, dataset.with_images(images), max(min_score, threshold), min_score)


def predict_images(
    images: Iterable[Image],
    model: Segmenter,
    min_score: float,
    unmix: bool = True,
    pixel_threshold: float = 0.5,
    poses: Sequence[Pose] = UPRIGHT,
    min_diameter: float = 0,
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

    for image, foreground in engine.run(model, images, work, poses, min_diameter):
        # An object on the line between two tiles' cores can be claimed by both.
        found = voted(image.instances, len(poses))
        sure = (i.mask for i in found if i.confidence >= max(min_score, model.card.threshold))
        kept = (i for i in found if i.confidence >= min_score and i.mask.diameter >= min_diameter)
        unexplained = foreground.unexplained_by(sure) if foreground else None
        yield replace(image, instances=tuple(kept), unexplained=unexplained)


def made_by(model: Segmenter, dataset: Dataset, threshold: float, min_score: float) -> Dataset:
    """Warns of the images that the outlines do not account for."""
    if names := [image.name for image in dataset.images if image.is_unexplained]:
        log.warning(
            "In %d images, most of what stands out has no outline, so their counts may be far too "
            "low: %s. Look at them with `orgatk report`",
            len(names),
            first_few(names),
        )
    notes = {key: dataset.notes[key] for key in ("shard", "diameter") if key in dataset.notes}
    notes["min_score"] = min_score
    return replace(
        dataset,
        categories=model.card.categories,
        made_with=model.file,
        threshold=threshold,
        notes=notes | ({"points": model.card.points} if model.card.points else {}),
    )


def _detect(encoded: Encoded, min_score: float, pixel_threshold: float) -> list[list[Instance]]:
    detections = encoded.model.detect(encoded.features, encoded.size, min_score)
    found: list[list[Instance]] = [[] for _ in encoded.tiles]
    for tile, instance in encoded.instances(detections, pixel_threshold):
        likely = instance.mask.area and instance.confidence >= min_score
        if likely and encoded.tiles[tile].may_own(instance.mask):
            found[tile].append(instance)
    return [without_repeats(each) for each in found]

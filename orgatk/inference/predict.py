"""Find the objects in images."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import torch

from orgatk.choices import TAIL_SCORE
from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.provenance import Provenance
from orgatk.errors import first_few
from orgatk.inference import engine
from orgatk.inference.decomposition import decomposed
from orgatk.inference.engine import Encoded
from orgatk.inference.nms import mask_nms, nested_doubted, voted
from orgatk.inference.tta import IDENTITY, TRANSFORMS, Transform
from orgatk.inference.zoom import zoomed
from orgatk.models.segmenter import Segmenter
from orgatk.progress import track
from orgatk.resuming.journal import Journal, resumed

log = logging.getLogger(__name__)

MIN_PARENT_SCORE = 0.3


def predict_dataset(
    dataset: Dataset,
    model: Segmenter,
    min_score: float | None = None,
    unmix: bool = True,
    journal: Journal | None = None,
    tta: int = 1,
    min_diameter: float = 0,
) -> Dataset:
    """`min_score` defaults to the model's threshold. `tta` counts test-time augmentations."""
    dataset, threshold = zoomed(dataset, model.card.preprocessing), model.card.threshold
    min_score = threshold if min_score is None else min_score
    label = partial(
        predict_images,
        model=model,
        min_score=min_score,
        unmix=unmix,
        transforms=TRANSFORMS[:tta],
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
    transforms: Sequence[Transform] = IDENTITY,
    min_diameter: float = 0,
) -> Iterator[Image]:
    unmix = unmix and model.unmixes
    # A find that is too faint to keep still counts in a vote.
    faintest = min_score if len(transforms) == 1 else min(min_score, TAIL_SCORE)

    def work(encoded: Encoded) -> list[list[Instance]]:
        if not unmix:
            return _detect(encoded, faintest, pixel_threshold)
        # Unmixing sees the same masks at any `min_score`, so a higher one only cuts the result.
        floor = min(faintest, MIN_PARENT_SCORE)
        found = _detect(encoded, floor, pixel_threshold)
        parents = [[i for i in each if i.confidence >= MIN_PARENT_SCORE] for each in found]
        unmixed = decomposed(encoded, parents, model.card.threshold)
        return [
            [i for i in (*settled, *each[len(judged) :]) if i.confidence >= faintest]
            for settled, each, judged in zip(unmixed, found, parents, strict=True)
        ]

    for image, foreground in engine.run(model, images, work, transforms, min_diameter):
        # An object on the line between two tiles' cores can be claimed by both.
        found = nested_doubted(voted(image.instances, len(transforms)), model.card.nested_power)
        sure = (i.mask for i in found if i.confidence >= max(min_score, model.card.threshold))
        kept = (i for i in found if i.confidence >= min_score and i.mask.diameter >= min_diameter)
        unexplained = foreground.unexplained_by(sure) if foreground else None
        yield replace(image, instances=tuple(kept), unexplained=unexplained)


def made_by(model: Segmenter, dataset: Dataset, threshold: float, min_score: float) -> Dataset:
    """Warns of the images that the outlines do not account for."""
    if names := [image.title for image in dataset.images if image.is_unexplained]:
        log.warning(
            "In %d images, most of what stands out has no outline, so their counts may be far too "
            "low: %s. Look at them with `orgatk report`",
            len(names),
            first_few(names),
        )
    before = dataset.provenance
    provenance = Provenance(
        shard=before.shard,
        diameter=before.diameter,
        pattern=before.pattern,
        time_unit=before.time_unit,
        min_score=min_score,
        points=model.card.points,
    )
    return replace(
        dataset,
        categories=model.card.categories,
        made_with=model.file,
        threshold=threshold,
        provenance=provenance,
    )


def _detect(encoded: Encoded, min_score: float, pixel_threshold: float) -> list[list[Instance]]:
    model, shortest = encoded.model, torch.tensor([tile.shortest for tile in encoded.tiles])
    shortest = shortest.to(model.device, non_blocking=True)
    detections = model.detect(encoded.features, encoded.size, min_score, shortest)
    found: list[list[Instance]] = [[] for _ in encoded.tiles]
    for tile, instance in encoded.instances(detections, pixel_threshold):
        likely = instance.mask.area and instance.confidence >= min_score
        if likely and encoded.tiles[tile].may_own(instance.mask):
            found[tile].append(instance)
    return [mask_nms(each) for each in found]

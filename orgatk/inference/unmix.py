"""Pseudo-label unmixing: split masks that merge overlapping objects."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orgatk.data.dataset import Dataset, Instance, Status
from orgatk.data.mask import Mask
from orgatk.data.overlap import ious
from orgatk.inference import engine
from orgatk.inference.engine import Encoded
from orgatk.models.segmenter import Segmenter
from orgatk.models.soft_masks import SoftMasks
from orgatk.progress import track

REPEAT_IOU = 0.7
"""Masks that agree better than this are taken for one object."""


@dataclass
class Tally:
    judged: int = 0
    split: int = 0
    """Masks that gave way to their children."""
    added: int = 0


def unmix_dataset(
    dataset: Dataset, model: Segmenter, min_score: float | None = None
) -> tuple[Dataset, Tally]:
    """Children are kept from `min_score`, by default the threshold of the data set or model."""
    if min_score is None:
        min_score = model.card.threshold if dataset.threshold is None else dataset.threshold
    tally = Tally()
    judged = [image for image in dataset.images if image.objects]

    def work(encoded: Encoded) -> list[list[Instance]]:
        owned = [[i for i in tile.image.instances if tile.owns(i.mask)] for tile in encoded.tiles]
        return unmix_tiles(encoded, owned, min_score, tally)

    results = iter(list(engine.run(model, track(judged, "Unmixing"), work)))
    images = [next(results) if image.objects else image for image in dataset.images]
    # A new mask must not take the id of a parent that has gone.
    ids = itertools.count(max((i.id or 0 for i in dataset.objects), default=0) + 1)
    numbered = (
        image.labeled(i if i.id is not None else replace(i, id=next(ids)) for i in image.instances)
        if image.status is Status.LABELED
        else image
        for image in images
    )
    return dataset.with_images(numbered), tally


def unmix_tiles(
    encoded: Encoded,
    instances: Sequence[Sequence[Instance]],
    min_score: float,
    tally: Tally,
    min_parent_score: float = 0,
) -> list[list[Instance]]:
    judged = [
        (tile, instance)
        for tile, each in enumerate(instances)
        for instance in each
        if not instance.ignored and instance.confidence >= min_parent_score
    ]
    if not judged:
        return [list(each) for each in instances]
    placed = [(instance.mask, encoded.tiles[tile].matrix, tile) for tile, instance in judged]
    masks = SoftMasks.of(placed, *encoded.size).to(encoded.model.device)
    result = encoded.model.decompose(encoded.features, masks)

    children = defaultdict(list)
    offspring = encoded.instances(result.children, pixel_threshold=0.5)
    for index, (_, child) in zip(result.parents.tolist(), offspring, strict=True):
        if child.mask.area and child.confidence >= min_score:
            children[judged[index][1]].append(child)
    merged = {i for (_, i), p in zip(judged, result.merged.tolist(), strict=True) if p >= 0.5}
    tally.judged += len(judged)
    return [_settle(each, children, merged, tally) for each in instances]


def _settle(
    instances: Sequence[Instance],
    children: dict[Instance, list[Instance]],
    merged: set[Instance],
    tally: Tally,
) -> list[Instance]:
    """Put children in place of merged masks, and beside right ones, unless they repeat a mask."""
    kept = [i for i in instances if not (i in merged and _explains(children.get(i, []), i.mask))]
    tally.split += len(instances) - len(kept)
    families = [(child, parent) for parent in instances for child in children.get(parent, [])]
    for child, parent in sorted(families, key=lambda pair: -pair[0].confidence):
        iou = ious([child.mask], [instance.mask for instance in kept])[0]
        if iou.max(initial=0) <= REPEAT_IOU:
            kept.append(replace(child, parent=parent.id))
            tally.added += 1
        elif (twin := kept[iou.argmax()]) is not parent and twin.confidence < child.confidence:
            # A neighbour that vouches for a doubtful mask lends it the higher score.
            kept[iou.argmax()] = replace(twin, score=child.score)
    return kept


def _explains(children: Sequence[Instance], parent: Mask) -> bool:
    """Whether the children together fit the parent better than any one of them does."""
    if len(children) < 2:
        return False
    masks = [child.mask for child in children]
    together, *alone = ious([parent], [Mask.union(masks), *masks])[0]
    return bool(together > np.max(alone))

"""Pseudo-label unmixing: split masks that merge overlapping objects."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.mask import Mask
from orgatk.inference import engine
from orgatk.inference.engine import Encoded
from orgatk.inference.nms import NMS_IOU, mask_nms
from orgatk.inference.zoom import at_recorded_zoom
from orgatk.models.segmenter import Segmenter
from orgatk.models.soft_masks import SoftMasks
from orgatk.progress import track

OVERRULING_GAIN = 0.1
"""Children that fit this much better together replace a mask that the judge passed."""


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
    tallies: list[Tally] = []
    # A new mask must not take the id of a parent that has gone.
    before = dataset.provenance
    ids = itertools.count(max(dataset.next_id, before.shard.first_new_id if before.shard else 1))
    dataset = at_recorded_zoom(dataset, model.card.preprocessing)
    dataset = dataset.with_images(_numbered(image, ids) for image in dataset.images)
    own_categories = dataset.categories == model.card.categories

    def work(encoded: Encoded) -> list[list[Instance]]:
        owned = [[i for i in tile.image.instances if tile.owns(i.mask)] for tile in encoded.tiles]
        tallies.append(tally := Tally())
        return unmix_tiles(encoded, owned, min_score, tally, inherit_category=not own_categories)

    judged = [image for image in dataset.images if image.objects]
    done = engine.run(model, track(judged, "Unmixing"), work)
    results = {image: _settled(image, new) for image, (new, _) in zip(judged, done, strict=True)}
    images = tuple(_numbered(results.get(image, image), ids) for image in dataset.images)
    total = Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))
    provenance = replace(before, command=None, seed=None, simulated=None, sketches=None)
    return replace(dataset, images=images, made_with=model.file, provenance=provenance), total


def unmix_tiles(
    encoded: Encoded,
    instances: Sequence[Sequence[Instance]],
    min_score: float,
    tally: Tally,
    *,
    inherit_category: bool = False,
) -> list[list[Instance]]:
    judged = [
        (tile, instance)
        for tile, each in enumerate(instances)
        for instance in each
        if not instance.ignored
    ]
    if not judged:
        return [list(each) for each in instances]
    placed = [(instance.mask, encoded.tiles[tile].matrix, tile) for tile, instance in judged]
    masks = SoftMasks.of(placed, *encoded.size).to(encoded.model.device)
    result = encoded.model.decompose(encoded.features, encoded.size, masks, min_score)

    children = defaultdict(list)
    offspring = encoded.instances(result.children, pixel_threshold=0.5)
    for index, (_, child) in zip(result.parents.tolist(), offspring, strict=True):
        parent = judged[index][1]
        if child.mask.area and child.confidence >= min_score:
            category = parent.category if inherit_category else child.category
            children[parent].append(replace(child, category=category, parent=parent.id))
    families = {parent: mask_nms(each) for parent, each in children.items()}
    trusted = max(min_score, encoded.model.card.threshold)
    merged = {
        parent
        for (_, parent), chance in zip(judged, result.merged.tolist(), strict=True)
        if _gain(families.get(parent, []), parent.mask, trusted) > (chance < 0.5) * OVERRULING_GAIN
    }
    tally.judged += len(judged)
    tally.split += len(merged)
    return [_settle(each, families, merged, tally) for each in instances]


def _settled(before: Image, after: Image) -> Image:
    """Labels that the model has left alone are still people's."""
    if not after.is_outlined:
        return after
    untouched = set(after.instances) == set(before.instances)
    return before if untouched else replace(after, unexplained=before.unexplained)


def _numbered(image: Image, ids: Iterator[int]) -> Image:
    instances = (i if i.id is not None else replace(i, id=next(ids)) for i in image.instances)
    return replace(image, instances=tuple(instances))


def _settle(
    instances: Sequence[Instance],
    children: dict[Instance, list[Instance]],
    merged: set[Instance],
    tally: Tally,
) -> list[Instance]:
    """Put children in place of merged masks, and beside right ones, unless they repeat a mask."""
    kept = [instance for instance in instances if instance not in merged]
    offspring = [(child, parent) for parent in instances for child in children.get(parent, [])]
    for child, parent in sorted(offspring, key=lambda pair: -pair[0].confidence):
        iou = [child.mask.iou(instance.mask) for instance in kept]
        if (best := max(iou, default=0)) <= NMS_IOU:
            kept.append(child)
            tally.added += 1
        elif parent in merged and (twin := kept[iou.index(best)]).confidence < child.confidence:
            # The parent has gone, so its part must not be left with a doubtful score.
            kept[iou.index(best)] = replace(twin, score=child.score)
    return kept


def _gain(children: Sequence[Instance], parent: Mask, min_score: float) -> float:
    """How much better, in IoU, the credible children fit the parent together than alone."""
    masks = [child.mask for child in children if child.confidence >= min_score]
    if len(masks) < 2:
        return 0.0
    return parent.iou(Mask.union(masks)) - max(map(parent.iou, masks))

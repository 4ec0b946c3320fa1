"""The paper's unmixing (section 3.3): the model's own heads split its masks of merged objects."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.inference.engine import Encoded
from orgatk.inference.nms import NMS_IOU, mask_nms
from orgatk.models.soft_masks import SoftMasks

LEAST_ELLIPTICITY = 0.98
"""A mask this like an ellipse is one object, and is not worth the time to judge."""
OVERRULING_GAIN = 0.1
"""Children that fit this much better together replace a mask that the judge passed."""


def decomposed(
    encoded: Encoded,
    instances: Sequence[Sequence[Instance]],
    min_score: float,
    *,
    inherit_category: bool = False,
) -> list[list[Instance]]:
    """Each tile's instances, with children of at least `min_score` in place of merged masks."""
    judges_all = encoded.model.config.judge_ellipses
    judged = [
        (tile, instance)
        for tile, each in enumerate(instances)
        for instance in each
        if not instance.ignored and (judges_all or _ellipticity(instance.mask) < LEAST_ELLIPTICITY)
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
    merged = {
        parent: family
        for (tile, parent), chance in zip(judged, result.merged.tolist(), strict=True)
        if _is_merged(parent, family := families.get(parent, []), chance, instances[tile])
    }
    return [_settled(each, merged) for each in instances]


def _ellipticity(mask: Mask) -> float:
    """1 for an ellipse, and less for any other shape (Rosin, 2003)."""
    moments = cv2.moments(mask.pixels.view(np.uint8), binaryImage=True)
    spread = moments["nu20"] * moments["nu02"] - moments["nu11"] ** 2
    return 1 / (16 * np.pi**2 * spread) if spread > 0 else 1


def _is_merged(
    parent: Instance, children: Sequence[Instance], chance: float, others: Sequence[Instance]
) -> bool:
    """Whether its children together fit it better than any alone, or bring a new object."""
    masks = [child.mask for child in children]
    if len(masks) < 2:
        return False
    best = max(map(parent.mask.iou, masks))
    if parent.mask.iou(Mask.union(masks)) - best > (chance < 0.5) * OVERRULING_GAIN:
        return True
    new = any(all(mask.iou(other.mask) <= NMS_IOU for other in others) for mask in masks)
    return new and best > NMS_IOU


def _settled(
    instances: Sequence[Instance], merged: dict[Instance, list[Instance]]
) -> list[Instance]:
    """A merged mask always goes. Each child takes its place, unless it repeats another mask."""
    kept = [instance for instance in instances if instance not in merged]
    offspring = [child for parent in instances for child in merged.get(parent, [])]
    for child in sorted(offspring, key=lambda child: -child.confidence):
        iou = [child.mask.iou(instance.mask) for instance in kept]
        if (best := max(iou, default=0)) <= NMS_IOU:
            kept.append(child)
        elif (twin := kept[iou.index(best)]).confidence < child.confidence:
            # The parent has gone, so its part must not be left with a doubtful score.
            kept[iou.index(best)] = replace(twin, score=child.score)
    return kept

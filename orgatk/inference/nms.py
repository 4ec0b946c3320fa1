"""Keep one mask for each object."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask, areas_of, boxes_of
from orgatk.geometry.overlap import distinct, meeting_boxes, overlapping_pairs, shared_by_boxes

NMS_IOU = 0.65
"""Masks that agree better than this are taken for one object."""
NESTED_SHARE = 0.85


def mask_nms(instances: Iterable[Instance]) -> list[Instance]:
    """Suppress on masks: overlapping neighbours can have nearly the same box."""
    ranked = sorted(instances, key=lambda instance: -instance.confidence)
    return [ranked[index] for index in distinct([i.mask for i in ranked], NMS_IOU)]


def nested_doubted(ranked: list[Instance], power: float) -> list[Instance]:
    """With the scores raised to `power` of those that lie inside a surer one of their category.

    Such a find is more often a lumen or a fold than a second object, unless the model is sure.
    """
    if power == 1:
        return ranked
    masks = [instance.mask for instance in ranked]
    areas, boxes = areas_of(masks), boxes_of(masks)
    inner, outer = meeting_boxes(boxes, boxes)
    possible = (outer < inner) & (
        shared_by_boxes(boxes, inner, outer) >= NESTED_SHARE * areas[inner]
    )
    nested = {
        index
        for index, host in zip(inner[possible].tolist(), outer[possible].tolist(), strict=True)
        if ranked[index].category == ranked[host].category
        and masks[index].shared_area(masks[host]) >= NESTED_SHARE * areas[index]
    }
    doubted = (
        replace(i, score=round(i.confidence**power, 5)) if index in nested else i
        for index, i in enumerate(ranked)
    )
    return sorted(doubted, key=lambda instance: -instance.confidence)


def voted(instances: Sequence[Instance], passes: int) -> list[Instance]:
    """Mask voting over test-time augmentations. One that missed an object gives it a score of 0."""
    leaders = mask_nms(instances)
    if passes == 1:
        return leaders
    ranked = sorted(instances, key=lambda instance: -instance.confidence)
    pairs = overlapping_pairs([i.mask for i in leaders], [i.mask for i in ranked])
    voters = defaultdict(list)
    for leader, index, shared in zip(*pairs, strict=True):
        if shared / (leaders[leader].mask.area + ranked[index].mask.area - shared) > NMS_IOU:
            voters[leader].append(ranked[index])
    # Two tiles of one pass can both claim an object, which must not give it more votes.
    agreed = (_agreed(each[:passes], passes) for each in voters.values())
    return mask_nms(agreed)


def _agreed(voters: Sequence[Instance], passes: int) -> Instance:
    box = Mask.union([voter.mask for voter in voters]).box
    total = sum(voter.confidence for voter in voters)
    votes = np.sum([voter.confidence * voter.mask.within(*box) for voter in voters], axis=0)
    mask = Mask.trimmed(votes >= total / 2, *box[:2])
    return replace(voters[0], mask=mask, score=round(total / passes, 5))

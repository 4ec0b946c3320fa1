"""Keep one mask for each object."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.geometry.overlap import distinct, overlapping_pairs

NMS_IOU = 0.65
"""Masks that agree better than this are taken for one object."""


def mask_nms(instances: Iterable[Instance]) -> list[Instance]:
    """Suppress on masks: overlapping neighbours can have nearly the same box."""
    ranked = sorted(instances, key=lambda instance: -instance.confidence)
    return [ranked[index] for index in distinct([i.mask for i in ranked], NMS_IOU)]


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

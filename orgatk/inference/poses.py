"""A model errs differently on each turn of an image, so its finds in several poses can vote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.data.overlap import overlapping_pairs
from orgatk.data.warp import scaling, translation
from orgatk.inference.repeats import REPEAT_IOU, without_repeats


@dataclass(frozen=True)
class Pose:
    turns: int = 0
    mirrored: bool = False
    scale: float = 1.0

    def turned(self, shading: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The new shading, and `matrix` made to lead to it."""
        for transpose in [True] * self.turns + [False] * self.mirrored:
            if transpose:
                shading, matrix = shading.swapaxes(0, 1), matrix[[1, 0, 2]]
            shading, matrix = shading[::-1], translation(0, len(shading)) @ scaling(1, -1) @ matrix
        return shading, matrix


POSES = (
    Pose(),
    Pose(2, scale=1.1),
    Pose(1, scale=0.9),
    Pose(3, scale=1.05),
    Pose(0, mirrored=True, scale=0.95),
    Pose(1, mirrored=True, scale=1.15),
    Pose(2, mirrored=True),
    Pose(3, mirrored=True),
)
UPRIGHT = POSES[:1]


def voted(instances: Sequence[Instance], poses: int) -> list[Instance]:
    """One instance for each object. A pose that missed it counts as a score of 0."""
    leaders = without_repeats(instances)
    if poses == 1:
        return leaders
    ranked = sorted(instances, key=lambda instance: -instance.confidence)
    pairs = overlapping_pairs([i.mask for i in leaders], [i.mask for i in ranked])
    voters = defaultdict(list)
    for leader, index, shared in zip(*pairs, strict=True):
        if shared / (leaders[leader].mask.area + ranked[index].mask.area - shared) > REPEAT_IOU:
            voters[leader].append(ranked[index])
    # Two tiles of one pose can both claim an object, which must not give it more votes.
    agreed = (_agreed(each[:poses], poses) for each in voters.values())
    return without_repeats(agreed)


def _agreed(voters: Sequence[Instance], poses: int) -> Instance:
    box = Mask.union([voter.mask for voter in voters]).box
    total = sum(voter.confidence for voter in voters)
    votes = np.sum([voter.confidence * voter.mask.within(*box) for voter in voters], axis=0)
    mask = Mask.trimmed(votes >= total / 2, *box[:2])
    return replace(voters[0], mask=mask, score=round(total / poses, 5))

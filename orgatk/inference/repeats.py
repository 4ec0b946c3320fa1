"""Keep one mask for each object."""

from collections.abc import Iterable

from orgatk.data.dataset import Instance
from orgatk.data.overlap import distinct

REPEAT_IOU = 0.65
"""Masks that agree better than this are taken for one object."""


def without_repeats(instances: Iterable[Instance]) -> list[Instance]:
    """Suppress on masks: overlapping neighbours can have nearly the same box."""
    ranked = sorted(instances, key=lambda instance: -instance.confidence)
    return [ranked[index] for index in distinct([i.mask for i in ranked], REPEAT_IOU)]

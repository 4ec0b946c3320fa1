"""How unsure a model was."""

from collections.abc import Iterable

from orgatk.data.dataset import Instance


def doubt(instances: Iterable[Instance], threshold: float | None) -> float:
    """From 0 to 1, and highest for many scores near the threshold."""
    near = [nearness(i.score, threshold) for i in instances if i.score is not None]
    # The extra three keep one odd speck in an empty well from outranking a difficult field.
    return sum(each**2 for each in near) / (len(near) + 3)


def nearness(score: float, threshold: float | None) -> float:
    """1 at the threshold, and 0 for a score of 0 or 1."""
    line, score = min(max(threshold or 0.5, 0.05), 0.95), min(max(score, 0), 1)
    return min(score / line, (1 - score) / (1 - line))

"""How unsure a model was."""

from collections.abc import Iterable

from orgatk.data.dataset import Instance


def doubt(instances: Iterable[Instance], threshold: float | None) -> float:
    """From 0 to 1, and highest for many scores near the threshold."""
    line = min(max(threshold or 0.5, 0.05), 0.95)
    scores = [min(max(i.score, 0), 1) for i in instances if i.score is not None]
    nearness = [min(score / line, (1 - score) / (1 - line)) for score in scores]
    # The extra three keep one odd speck in an empty well from outranking a difficult field.
    return sum(near**2 for near in nearness) / (len(nearness) + 3)

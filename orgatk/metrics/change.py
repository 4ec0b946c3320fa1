"""ΔFID, with an interval that says whether other images of the same kinds would show it too."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from orgatk.metrics.distances import frechet_distance

CONFIDENCE = 0.95
GROUPS = 20
FEWEST_FOR_INTERVAL = 10
NEGLIGIBLE_FID = 1e-6
Verdict = Literal["baseline", "closer", "further", "no difference", "cannot tell"]


class Change(NamedTuple):
    percent: float | None
    """Eq. 16. None where the baseline's FID is 0."""
    interval: tuple[float, float] | None
    verdict: Verdict


def changes(
    real: np.ndarray, sets: Sequence[np.ndarray], baseline: int, seed: int = 0
) -> list[Change]:
    """Of each set of features from `sets[baseline]`. All the intervals hold together (Bonferroni).

    They are by the jackknife, which leaves out one group of every set's images at a time. Sets of
    one size lose the same places, so those that were drawn from the same layouts are paired.
    """

    def shuffled(features: np.ndarray) -> np.ndarray:
        return features[np.random.default_rng(seed).permutation(len(features))]

    real, sets = shuffled(real), list(map(shuffled, sets))

    @cache
    def distances(index: int, size: int) -> np.ndarray:
        """With all the images, and then without each group."""
        features, fewest = sets[index][:size], min(size, len(real))
        groups = min(GROUPS, fewest) if fewest >= FEWEST_FOR_INTERVAL else 0
        parts = (
            [np.delete(each, slice(group, None, groups), axis=0) for each in (real, features)]
            for group in range(groups)
        )
        return np.array([frechet_distance(real, features), *(frechet_distance(*p) for p in parts)])

    def change(index: int) -> Change:
        if index == baseline:
            return Change(0.0, None, "baseline")
        # FID falls as a set grows, so the larger set is cut to the other's size.
        size = min(len(sets[index]), len(sets[baseline]))
        ours, base = distances(index, size), distances(baseline, size)
        if base.min() < NEGLIGIBLE_FID:
            return Change(None, None, "cannot tell")
        percent, *without_each = (100 * (ours / base - 1)).tolist()
        return _judged(percent, without_each, comparisons=len(sets) - 1)

    return list(map(change, range(len(sets))))


def _judged(percent: float, without_each: list[float], comparisons: int) -> Change:
    if not without_each:
        return Change(percent, None, "cannot tell")
    freedom, tail = len(without_each) - 1, (1 - CONFIDENCE) / 2 / comparisons
    margin = float(stdtrit(freedom, 1 - tail) * np.std(without_each) * np.sqrt(freedom))
    low, high = max(percent - margin, -100), percent + margin
    verdict: Verdict = "further" if low > 0 else "closer" if high < 0 else "no difference"
    return Change(percent, (low, high), verdict)

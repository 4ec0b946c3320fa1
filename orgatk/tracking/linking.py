"""Which object of one frame is which of the next."""

import math
from typing import NamedTuple

import numpy as np

from orgatk.tracking.assignment import best_pairs
from orgatk.tracking.registration import Motion, register
from orgatk.tracking.spots import Spots, middle, neighbours

TAILS = 4
"""Student's degrees of freedom. Most organoids stay put, but a few move or change a great deal."""
LINK_ODDS = 3.5
"""The log odds, before looking, that a track goes on rather than ends while another starts."""
SIZE_DENSITY = 0.6
"""That of the logarithm of a stranger's radius."""
FIRST_WANDER, LEAST_WANDER, MOST_WANDER = 0.4, 0.08, 0.8
"""In typical radii."""
FIRST_GROWTH_SPREAD, LEAST_GROWTH_SPREAD = 0.2, 0.04
PRIOR_PAIRS = 3
"""How many pairs the first guesses count for, which matters in a well with few organoids."""
LEAST_OVERLAP, LEAST_GROUP_OVERLAP = 0.25, 0.2
MISS_ODDS = 0.7
"""What each missed frame takes from the log odds of a link."""


class Step(NamedTuple):
    """What happened between two frames. It is measured, so the time between them may be any."""

    motion: Motion
    wander: float
    """The spread of an organoid's own movement along each axis, in pixels."""
    typical_radius: float
    growth: float = 0
    """The usual change in the logarithm of the radius."""
    growth_spread: float = FIRST_GROWTH_SPREAD

    def expected(self, spots: Spots) -> Spots:
        """Where they will be after it, and how large. A large outline's middle is less steady."""
        return Spots(
            self.motion(spots.places),
            spots.radii * math.exp(self.growth),
            spots.place_variances + self.wander**2 * self.unsteadiness(spots.radii),
            spots.size_variances + self.growth_spread**2,
        )

    def unsteadiness(self, radii: np.ndarray) -> np.ndarray:
        return np.maximum(radii / self.typical_radius, 1)

    def reversed(self) -> "Step":
        return self._replace(motion=self.motion.reversed(), growth=-self.growth)


class Candidates(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    odds: np.ndarray
    """The log odds that the two are one organoid."""
    overlaps: np.ndarray
    """Roughly their intersection over union."""


def measure_step(before: Spots, after: Spots, area: int, max_shift: float) -> Step:
    """From the pairs that a first, tolerant assignment makes."""
    radius = after.typical_radius if len(after) else before.typical_radius
    guess = Step(register(before, after, max_shift), FIRST_WANDER * radius, radius)
    rows, columns, odds, _ = candidates(guess.expected(before), after, len(after) / area)
    chosen = best_pairs(rows, columns, odds)
    if not len(chosen):
        return guess
    start, end = before[rows[chosen]], after[columns[chosen]]
    moves = np.abs(guess.motion(start.places) - end.places) / np.sqrt(
        guess.unsteadiness(start.radii)
    )
    gains = np.log(end.radii / start.radii)
    trust = len(chosen) / (len(chosen) + PRIOR_PAIRS)
    # The medians of a distance in the plane and of a deviation, in spreads of Student's law.
    wander = trust * middle(moves) / 1.29 + (1 - trust) * guess.wander
    spread = (
        trust * middle(np.abs(gains - middle(gains))) / 0.74 + (1 - trust) * guess.growth_spread
    )
    return guess._replace(
        wander=max(min(wander, MOST_WANDER * radius), LEAST_WANDER * radius, 1),
        growth=trust * middle(gains),
        growth_spread=max(spread, LEAST_GROWTH_SPREAD),
    )


def best_links(pairs: Candidates, missed: np.ndarray) -> np.ndarray:
    """The indices of the pairs that are one organoid. Each pair skips `missed` frames."""
    rows, columns, odds, overlaps = pairs
    overlaps = overlaps * (missed == 0)
    # One that collapses or takes in a neighbour fits badly, but still lies where it was.
    in_place = overlaps * (overlaps > LEAST_OVERLAP)
    chosen = best_pairs(rows, columns, np.maximum(odds - MISS_ODDS * missed, in_place))
    # Several that fuse, or one that falls apart, fit only as a group. The largest part goes on.
    overlaps *= ~(np.isin(rows, rows[chosen]) | np.isin(columns, columns[chosen]))
    fused, parted = (np.bincount(each, overlaps)[each] for each in (columns, rows))
    in_group = overlaps * (np.maximum(fused, parted) > LEAST_GROUP_OVERLAP)
    return np.concatenate([chosen, best_pairs(rows, columns, in_group)])


def candidates(expected: Spots, found: Spots, density: float) -> Candidates:
    """The pairs that are near enough to be one. `density` is that of strangers, in a pixel."""
    reach = expected.radii + 3 * np.sqrt(expected.place_variances)
    rows, columns = neighbours(expected.places, reach, found.places, found.radii)
    old, new = expected[rows], found[columns]
    distances, change = np.abs(old.places - new.places), np.log(new.radii / old.radii)
    places = old.place_variances + new.place_variances
    sizes = old.size_variances + new.size_variances
    by_place = -np.log(2 * np.pi * density * places)
    by_place -= (TAILS + 2) / 2 * np.log1p(distances**2 / places / TAILS)
    by_size = -np.log(2 * np.pi * SIZE_DENSITY**2 * sizes) / 2
    by_size -= (TAILS + 1) / 2 * np.log1p(change**2 / sizes / TAILS)
    smaller = np.minimum(old.radii, new.radii)
    shared = smaller**2 * np.clip((old.radii + new.radii - distances) / (2 * smaller), 0, 1) ** 1.5
    overlaps = shared / (old.radii**2 + new.radii**2 - shared)
    return Candidates(rows, columns, LINK_ODDS + by_place + by_size, overlaps)

"""Growth measured on the same organoids from one time point to the next.

A model finds a doubtful organoid in some frames and not in others, which shakes a well's total.
Comparing like with like is steadier, but is blind to organoids that die or appear.
"""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orgatk.response.wells import Well

log = logging.getLogger(__name__)

LEAST_FOLLOWED = 0.5
"""The share of a well's area that must be found at both of two time points."""
MOST_IN_A_WELL, MOST_ON_AVERAGE = 0.2, 0.05
"""The share of the area that may come or go for good, and still be put down to the model."""
Areas = dict[tuple[int, int], int]
"""Those of one well at one time, by site and track."""


def followed(well: Well) -> Well:
    """Its images must have tracks. From a step with too few in common, its folds are NaN."""
    areas = _areas(well)
    folds = np.full(len(well.times), np.nan)
    if areas.get(0):
        folds[0] = 1
    for before, after in itertools.pairwise(areas):
        folds[after] = folds[before] * _growth(areas[before], areas[after])
    return replace(well, followed_folds=folds)


def steadiest(wells: Sequence[Well]) -> Sequence[Well]:
    """All are followed, or none is, so that one plate is judged alike.

    They are if finds are seen to come and go, while no well ends far from its own total.
    """
    if not any(map(_has_gaps, wells)):
        return wells
    steady = list(map(followed, wells))
    turnovers = np.array(
        [
            (well.folds / np.where(other.folds > 0, other.folds, np.nan))[known][-1] - 1
            for well, other in zip(wells, steady, strict=True)
            if (known := np.isfinite(well.folds)).any()
        ]
    )
    is_slight = len(turnovers) and np.all(np.abs(turnovers) <= MOST_IN_A_WELL)
    if not is_slight or abs(turnovers.mean()) > MOST_ON_AVERAGE:
        return wells
    log.info(
        "The model misses some organoids in some frames, so growth is measured on those that it "
        "found in consecutive frames. --organoids all gives the plain totals."
    )
    return steady


def _areas(well: Well) -> dict[int, Areas]:
    """At each time point whose total is known."""
    return {
        index: {
            (site, each.track.id): each.mask.area
            for site, image in enumerate(images)
            if image
            for each in image.objects
            if each.track
        }
        for index, images in enumerate(well.images)
        if not well.problems[index]
    }


def _growth(before: Areas, after: Areas) -> float:
    common = before.keys() & after.keys()
    earlier, later = (sum(areas[key] for key in common) for areas in (before, after))
    is_enough = all(
        part > LEAST_FOLLOWED * sum(areas.values())
        for part, areas in ((earlier, before), (later, after))
    )
    return later / earlier if is_enough else np.nan


def _has_gaps(well: Well) -> bool:
    """Whether an organoid is missed, and then found again."""
    seen: set[tuple[int, int]] = set()
    for before, after in itertools.pairwise(_areas(well).values()):
        if (after.keys() - before.keys()) & seen:
            return True
        seen |= before.keys()
    return False

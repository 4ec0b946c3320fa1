"""Low-scoring finds that continue a sure track."""

from collections.abc import Sequence

import numpy as np

from orgatk.tracking.assignment import best_pairs
from orgatk.tracking.frames import NO_TRACK, Frame, Waiting, both_ways
from orgatk.tracking.linking import Step, candidates
from orgatk.tracking.spots import neighbours

LEAST_SURE_FINDS = 2
LEAST_ODDS = 3
LEAST_OVERLAP = 0.4
MOSTLY_WITHIN = 0.7
MOST_BEYOND_ENDS = 2
"""In frames. What is left of a dead organoid must not be counted for ever."""


def mend(frames: Sequence[Frame], steps: Sequence[Step], max_gap: int) -> None:
    """Puts low-scoring finds on tracks: in their gaps, and a little past their ends."""
    if all(frame.sure.all() for frame in frames):
        return
    finds = np.bincount(np.concatenate([frame.tracks[frame.sure] for frame in frames]))
    is_sure = finds >= min(LEAST_SURE_FINDS, len(frames) - 1)
    for ordered, onward in both_ways(frames, steps):
        last_sure = np.zeros(len(finds), int)
        for index, frame in enumerate(ordered):
            last_sure[frame.tracks[frame.sure]] = index
        waiting = Waiting.seen_in(ordered[0])
        for index, (frame, step) in enumerate(zip(ordered[1:], onward, strict=True), 1):
            waiting = waiting.moved_by(step)
            absent = waiting.absent_from(frame)
            in_reach = index <= last_sure[absent.tracks] + MOST_BEYOND_ENDS
            in_field = frame.margins(absent.spots.places) > 0
            absent = absent.only(is_sure[absent.tracks] & in_reach & in_field)
            _fill(frame, absent, has_ended=index > last_sure[absent.tracks])
            waiting = waiting.after(frame, max_gap)


def _fill(frame: Frame, absent: Waiting, has_ended: np.ndarray) -> None:
    spare = np.flatnonzero(frame.tracks == NO_TRACK)
    if not (len(spare) and len(absent.tracks)):
        return
    density = len(frame.objects) / frame.area
    rows, columns, odds, overlaps = candidates(absent.spots, frame.spots[spare], density)
    scores = np.array([frame.objects[index].confidence for index in spare[columns].tolist()])
    gains = (odds - LEAST_ODDS + np.log(np.maximum(scores, 1e-6))) * (overlaps > LEAST_OVERLAP)
    chosen = best_pairs(rows, columns, gains)
    rows, finds = rows[chosen], spare[columns[chosen]]
    # One that has fused with another is often still outlined, faintly, and would count twice.
    kept = ~(has_ended[rows] & _lie_within_others(frame, finds))
    frame.tracks[finds[kept]] = absent.tracks[rows[kept]]


def _lie_within_others(frame: Frame, finds: np.ndarray) -> np.ndarray:
    masks, others = [instance.mask for instance in frame.objects], frame.tracked
    own, theirs = frame.spots[finds], frame.spots[others]
    within = np.zeros(len(finds), bool)
    for i, j in zip(*neighbours(own.places, own.radii, theirs.places, theirs.radii), strict=True):
        mask = masks[finds[i]]
        within[i] |= mask.shared_area(masks[others[j]]) > MOSTLY_WITHIN * mask.area
    return within

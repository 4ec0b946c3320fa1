"""Why a track stops or starts. With time running backwards, a start is a stop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orgatk.data.mask import Mask
from orgatk.tracking.frames import Frame, both_ways
from orgatk.tracking.linking import Step
from orgatk.tracking.spots import neighbours

LEAST_COVERED = 0.5
"""The share of an organoid's place that another must cover to have taken it in."""
LEAST_NEWLY_COVERED = 0.3
"""That which it did not cover before. One that merely lay across it has not taken it in."""


class Names(NamedTuple):
    joined: str
    outside: str
    unexplained: str


FORWARDS, BACKWARDS = Names("merge", "leaves", "ends"), Names("split", "enters", "starts")


def mark_events(frames: Sequence[Frame], steps: Sequence[Step]) -> None:
    for names, (ordered, onward) in zip(
        (FORWARDS, BACKWARDS), both_ways(frames, steps), strict=True
    ):
        last = {track: frame for frame in ordered for track in frame.tracks.tolist()}
        for frame, following, step in zip(ordered, ordered[1:], onward, strict=False):
            gone = frame.tracked[~np.isin(frame.tracks[frame.tracked], following.tracks)]
            if not len(gone):
                continue
            expected = step.expected(frame.spots[gone])
            at_border = following.margins(expected.places) < 0.5 * expected.radii
            hosts = _hosts(frame, following, step, gone)
            for index, is_at_border in zip(gone.tolist(), at_border.tolist(), strict=True):
                if index in hosts:
                    frame.events.setdefault(index, set()).add(names.joined)
                    following.events.setdefault(hosts[index], set()).add(names.joined)
                elif is_at_border:
                    frame.events.setdefault(index, set()).add(names.outside)
                elif last[frame.tracks[index]] is frame:
                    frame.events.setdefault(index, set()).add(names.unexplained)


def _hosts(frame: Frame, following: Frame, step: Step, gone: np.ndarray) -> dict[int, int]:
    """For each object that is gone, the one in the following frame that has taken it in."""
    old, present = frame.spots[gone], following.tracked
    places, new = step.motion(old.places), following.spots[present]
    rows, columns = neighbours(places, np.zeros(len(old)), new.places, 1.5 * new.radii)
    earlier = dict(zip(frame.tracks.tolist(), frame.objects, strict=True))
    hosts, most = {}, dict.fromkeys(gone.tolist(), LEAST_COVERED)
    moves = (places - old.places)[rows].tolist()
    for index, host, move in zip(
        gone[rows].tolist(), present[columns].tolist(), moves, strict=True
    ):
        mask = frame.objects[index].mask
        moved = Mask(mask.pixels, mask.x + round(move.real), mask.y + round(move.imag))
        covered = moved.shared_area(following.objects[host].mask) / max(mask.area, 1)
        if covered < most[index] or not (former := earlier.get(following.tracks[host])):
            continue
        if covered - mask.shared_area(former.mask) / mask.area >= LEAST_NEWLY_COVERED:
            hosts[index], most[index] = host, covered
    return hosts

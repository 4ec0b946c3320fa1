"""How the plate moved between two frames, from where their objects lie."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from orgatk.tracking.spots import Spots, neighbours

MOST_TURN = math.radians(8)
USUAL_TURN = math.radians(2)
VOTERS = 100
"""Only so many objects near the middle vote, which keeps time linear in a large field."""
TOLERANCE = 0.35
"""How near two places must be to agree, in typical radii."""
SIZE_TOLERANCE = 0.25
MOST_CELLS = 100


class Motion(NamedTuple):
    """A turn about the image's corner, and then a shift."""

    turn: complex = 1
    shift: complex = 0

    def __call__(self, places: np.ndarray) -> np.ndarray:
        return places * self.turn + self.shift

    def reversed(self) -> "Motion":
        return Motion(1 / self.turn, -self.shift / self.turn)


def register(before: Spots, after: Spots, max_shift: float) -> Motion:
    """Each pair of like objects votes for the shift between them, at each of several turns."""
    if not (len(before) and len(after)):
        return Motion()
    tolerance = max(TOLERANCE * after.typical_radius, 2, max_shift / MOST_CELLS)
    from_middle = np.abs(before.places - before.places.mean())
    outwards = np.argsort(from_middle, kind="stable")
    motion = _vote(before[outwards[:VOTERS]], after, max_shift, tolerance)
    # A turn that is a little off misplaces far objects, so the fit spreads from the middle.
    count = VOTERS
    while count < len(before):
        motion = _refined(motion, before[outwards[:count]], after, tolerance)
        count *= 6
    return _refined(motion, before, after, tolerance)


def fitted(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> Motion:
    """By least squares, where `weights` are inverse variances. A few places turn it little."""
    start, end = before @ weights / weights.sum(), after @ weights / weights.sum()
    agreement = (np.conj(before - start) * (after - end)) @ weights + USUAL_TURN**-2
    turn = cmath.rect(1, min(max(cmath.phase(agreement), -MOST_TURN), MOST_TURN))
    return Motion(turn, end - start * turn)


def _vote(voters: Spots, after: Spots, max_shift: float, cell: float) -> Motion:
    pivot = voters.places.mean()
    arms = voters.places - pivot
    longest, side = np.abs(arms).max(), 2 * math.ceil(max_shift / cell) + 1
    reach = 1.5 * max_shift + MOST_TURN * longest
    i, j = np.nonzero(np.abs(after.places - voters.places[:, None]) <= reach)
    weights = _likeness(voters, after, i, j)
    arms, targets = arms[i] / cell, (after.places[j] - pivot) / cell + side / 2 * (1 + 1j)
    # Of two motions with about as many votes, as in an array of microwells, the less is likelier.
    steps = np.linspace(-1, 1, side, dtype=np.float32)
    prior = 1 - 0.2 * np.sqrt(np.hypot(steps, steps[:, None]))
    turns = math.ceil(MOST_TURN * longest / (2 * cell))
    most, best = 0.0, Motion()
    for step in sorted(range(-turns, turns + 1), key=abs):
        angle = MOST_TURN * step / max(turns, 1)
        shifts = targets - arms * (turn := cmath.rect(1, angle))
        votes = _tally(shifts, weights, side) * prior * (1 - 0.2 * abs(angle) / MOST_TURN)
        row, column = divmod(int(votes.argmax()), side)
        if votes[row, column] > most:
            shift = cell * complex(column - side // 2, row - side // 2)
            most, best = votes[row, column], Motion(turn, pivot + shift - pivot * turn)
        if most > max(0.4 * len(voters), 8):
            break
    return best


def _tally(shifts: np.ndarray, weights: np.ndarray, side: int) -> np.ndarray:
    """The votes in and around each cell of a square."""
    x, y = shifts.real, shifts.imag
    inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < side)
    cells = y[inside].astype(int) * side + x[inside].astype(int)
    votes = np.bincount(cells, weights[inside], side * side).astype(np.float32)
    kernel = np.array([0.14, 0.6, 1, 0.6, 0.14], np.float32)
    return cv2.sepFilter2D(
        votes.reshape(side, side), -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT
    )


def _refined(motion: Motion, before: Spots, after: Spots, tolerance: float) -> Motion:
    """Fitted to the pairs that it brings close, with the closest counting most."""
    reach = np.full(len(before), 3 * tolerance)
    i, j = neighbours(motion(before.places), reach, after.places, np.zeros(len(after)))
    if not len(i):
        return motion
    start, end, likeness = before.places[i], after.places[j], _likeness(before, after, i, j)
    variances = tolerance**2 + before.place_variances[i] + after.place_variances[j]
    for _ in range(3):
        closeness = (1 + np.abs(motion(start) - end) ** 2 / variances) ** -2
        motion = fitted(start, end, 4 * likeness * closeness / variances)
    return motion


def _likeness(before: Spots, after: Spots, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """From 0 to 1, by size. The typical radius of many objects tells how much they have grown."""
    trust = min(len(before), len(after)) / (min(len(before), len(after)) + 10)
    growth = trust * math.log(after.typical_radius / before.typical_radius)
    misfit = (np.log(after.radii)[j] - np.log(before.radii)[i] - growth) / SIZE_TOLERANCE
    return 1 / (1 + misfit**2)

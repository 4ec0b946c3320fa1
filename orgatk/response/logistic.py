"""The four-parameter logistic fit, and whether the doses can support its EC50."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import optimize, special

FEWEST_DOSES = 4
"""Other than 0."""
PARAMETERS = 4
CONFIDENCE = 0.95
SIGNIFICANCE = 0.01
LEAST_CHANGE = 0.02
"""Of the mean response. Less is within what outlines drift by, however regular it is."""
PLATEAU = 0.8
"""How much of the way to each of its ends the curve must get within the doses."""
MOST_MISFIT = 0.15
"""The share of the variation between doses that the curve may leave unexplained."""
SLOPES = np.geomspace(0.2, 10, 200)
SEARCHED_BEYOND = np.log(100)


class Verdict(StrEnum):
    OK = "ok"
    TOO_FEW = "too few doses"
    FLAT = "no response"
    MISFIT = "not a sigmoid"
    TOO_LOW = "no plateau at the high doses"
    TOO_HIGH = "no plateau at the low doses"


@dataclass(frozen=True)
class Logistic:
    ec50: float
    steepness: float
    start: float
    end: float
    """The responses to no dose and to an endless one."""

    def __call__(self, doses: np.ndarray) -> np.ndarray:
        return self.start + (self.end - self.start) * self.progress(doses)

    def progress(self, doses: np.ndarray) -> np.ndarray:
        return _progress(doses, np.log(self.ec50), self.steepness)

    @property
    def hill(self) -> float:
        """Negative where the response falls with the dose."""
        return self.steepness if self.end > self.start else -self.steepness

    @property
    def top(self) -> float:
        return max(self.start, self.end)

    @property
    def bottom(self) -> float:
        return min(self.start, self.end)


@dataclass(frozen=True)
class Fit:
    """It has a curve only if the verdict is OK."""

    verdict: Verdict
    curve: Logistic | None = None
    interval: tuple[float, float] | None = None
    r_squared: float | None = None


def fit_logistic(doses: np.ndarray, responses: np.ndarray) -> Fit:
    """Least squares over wells, with the EC50's interval from its profile likelihood.

    That interval, unlike one from standard errors, stays open on a side where the doses
    do not show the curve level off.
    """
    given = np.unique(doses[doses > 0])
    freedom = len(doses) - PARAMETERS
    if len(given) < FEWEST_DOSES or freedom < 1:
        return Fit(Verdict.TOO_FEW)
    if np.ptp(responses) == 0:
        return Fit(Verdict.FLAT)
    lowest, highest = np.log(given[[0, -1]])
    midpoints = np.linspace(lowest - SEARCHED_BEYOND, highest + SEARCHED_BEYOND, 120)
    curve = _least_squares(doses, responses, midpoints)
    residual = np.sum((responses - curve(doses)) ** 2)
    total = np.sum((responses - responses.mean()) ** 2)

    is_slight = np.ptp(curve(doses)) < LEAST_CHANGE * abs(responses.mean())
    if _misfits(doses, responses, residual, total):
        return Fit(Verdict.MISFIT)
    if is_slight or total < residual * _f_ratio(PARAMETERS - 1, freedom, 1 - SIGNIFICANCE):
        return Fit(Verdict.FLAT)

    # The slopes are on a grid, so the limit starts from the best that the grid can do.
    def profile(midpoint: float) -> float:
        return _residuals(doses, responses, midpoint).min()

    best = np.log(curve.ec50)
    limit = profile(best) * _f_ratio(1, freedom, CONFIDENCE) + 1e-9 * total
    plausible = [best, *(midpoint for midpoint in midpoints if profile(midpoint) < limit)]
    if curve.progress(doses).max() < PLATEAU:
        return Fit(Verdict.TOO_LOW)
    if curve.progress(doses).min() > 1 - PLATEAU or best <= lowest:
        return Fit(Verdict.TOO_HIGH)
    if max(plausible) > highest or profile(highest) < limit:
        return Fit(Verdict.TOO_LOW)
    if min(plausible) < lowest or profile(lowest) < limit:
        return Fit(Verdict.TOO_HIGH)
    low, high = (
        float(np.exp(optimize.brentq(lambda midpoint: profile(midpoint) - limit, *between)))
        for between in ((lowest, min(plausible)), (max(plausible), highest))
    )
    return Fit(Verdict.OK, curve, (low, high), float(1 - residual / total))


def _progress(doses: np.ndarray, midpoint: float, slope: float | np.ndarray) -> np.ndarray:
    """From 0 to 1. `midpoint` is the logarithm of the EC50."""
    with np.errstate(divide="ignore"):
        return special.expit(slope * (np.log(doses) - midpoint))


def _residuals(doses: np.ndarray, responses: np.ndarray, midpoint: float) -> np.ndarray:
    """The least sum of squares at each of SLOPES. The two ends are a linear regression."""
    shapes = _progress(doses, midpoint, SLOPES[:, None])
    shapes -= shapes.mean(axis=1, keepdims=True)
    centred = responses - responses.mean()
    spans = shapes @ centred / np.maximum(np.sum(shapes**2, axis=1), np.finfo(float).tiny)
    return np.sum((centred - spans[:, None] * shapes) ** 2, axis=1)


def _least_squares(doses: np.ndarray, responses: np.ndarray, midpoints: np.ndarray) -> Logistic:
    """It starts from the best point of a grid, since there can be several minima."""

    def curve_at(point: np.ndarray) -> Logistic:
        shape = _progress(doses, *point)
        (start, end), *_ = np.linalg.lstsq(np.stack([1 - shape, shape], 1), responses, rcond=None)
        return Logistic(*map(float, (np.exp(point[0]), point[1], start, end)))

    grid = np.array([_residuals(doses, responses, midpoint) for midpoint in midpoints])
    row, column = np.unravel_index(grid.argmin(), grid.shape)
    solution = optimize.least_squares(
        lambda point: (curve_at(point)(doses) - responses) / np.ptp(responses),
        [midpoints[row], SLOPES[column]],
        bounds=([midpoints[0], SLOPES[0]], [midpoints[-1], SLOPES[-1]]),
    )
    return curve_at(solution.x)


def _misfits(doses: np.ndarray, responses: np.ndarray, residual: float, total: float) -> bool:
    """Whether replicates agree on a shape that the curve cannot follow, such as a bell."""
    levels, level_of, counts = np.unique(doses, return_inverse=True, return_counts=True)
    means = np.bincount(level_of, responses) / counts
    within = np.sum((responses - means[level_of]) ** 2)
    spare, freedom = len(levels) - PARAMETERS, len(doses) - len(levels)
    if min(spare, freedom) < 1 or np.ptp(means) < LEAST_CHANGE * abs(responses.mean()):
        return False
    is_certain = residual > within * _f_ratio(spare, freedom, 1 - SIGNIFICANCE)
    return bool(is_certain and residual - within > MOST_MISFIT * (total - within))


def _f_ratio(extra: int, freedom: int, level: float) -> float:
    """By what factor `extra` fewer parameters may raise a sum of squares by chance."""
    return 1 + extra / freedom * special.fdtri(extra, freedom, level)

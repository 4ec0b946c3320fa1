"""How long training lasts, and how the rates change along the way.

Everything is a function of the share done, so a limit in minutes and one in steps both give
the whole schedule.
"""

import math
import time
from dataclasses import dataclass, field

PAPER_STEPS = 180_000
GOOD_MAP, FINE_TUNING_SHARE = 70, 1 / 3
"""A start that is this good needs this share of the crops that ImageNet does."""


@dataclass(frozen=True)
class Limit:
    """With both, training ends at whichever comes first. Minutes count from `started`."""

    minutes: float | None = None
    steps: int | None = None
    started: float = field(default_factory=lambda: time.monotonic())

    def or_else(self, steps: int | None, minutes: float) -> "Limit":
        """This limit if one was given, else `steps` if the preset has them, else `minutes`."""
        if self.minutes or self.steps:
            return self
        return Limit(None if steps else minutes, steps, self.started)

    def seconds_left(self) -> float:
        if not self.minutes:
            return math.inf
        return self.started + 60 * self.minutes - time.monotonic()


def default_minutes(objects: int, device: str) -> float:
    """More labels take longer to learn, and a GPU gets there sooner."""
    on_cpu = min(max(math.sqrt(objects) * 0.75, 5), 30)
    return on_cpu / 4 if device == "cuda" else on_cpu


def enough_steps(
    objects: int, crops_per_object: int | None, batch: int, start_map: float | None
) -> int | None:
    """`start_map` is that of the model to start from. The higher, the sooner it overfits."""
    least = 2 * crops_to_learn(start_map is not None)
    share = max(1 - (start_map or 0) / GOOD_MAP * (1 - FINE_TUNING_SHARE), FINE_TUNING_SHARE)
    return crops_per_object and math.ceil(max(objects * crops_per_object * share, least) / batch)


def crops_to_learn(from_trained: bool) -> int:
    """With fewer, a model has hardly begun to follow its labels."""
    return 400 if from_trained else 1600


def rate_factor(share: float, warmup_share: float, drops_at: tuple[float, ...] | None) -> float:
    warmup = min(max(share / warmup_share, 0.01), 1)
    if drops_at is None:
        return warmup * (0.01 + 0.99 * (1 + math.cos(math.pi * share)) / 2)
    return warmup * 0.1 ** sum(share >= drop for drop in drops_at)


def ema_decay(rate: float, share_of_step: float) -> float:
    """`rate` is for one of the paper's steps; a longer step forgets as much as those it spans."""
    return rate ** (PAPER_STEPS * share_of_step)

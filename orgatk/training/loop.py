"""The one training loop."""

import logging
import math
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import asdict
from itertools import count
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from orgatk import launch
from orgatk.errors import DivergedError, OrgatkError, StoppedError
from orgatk.models.device import Network, fastest_precision
from orgatk.progress import reporting
from orgatk.training import distributed
from orgatk.training.history import History
from orgatk.training.options import TrainingOptions
from orgatk.training.schedule import Limit

log = logging.getLogger(__name__)

BATCHES_AHEAD = 8
SECONDS_BETWEEN_CHECKPOINTS = 30
TRAINING_PER_SAVING = 100
"""Seconds of training for each one of saving, at the least, which spaces out large saves."""
LEAST_TRAINING_SHARE = 0.5
SCORINGS = 5


class Objective(Protocol):
    max_gradient_norm: float

    @property
    def learner(self) -> nn.Module:
        """Takes a batch, and gives the losses by name, to be summed."""

    @property
    def average(self) -> nn.Module:
        """The moving average of the weights, which is the result."""

    @property
    def optimizers(self) -> Sequence[torch.optim.Optimizer]: ...

    def batch(self, rng: np.random.Generator) -> Any:
        """Draw a batch on the CPU. Several threads may call this at once."""

    def rate_factor(self, share: float) -> float: ...

    def after_step(self, before: float, after: float) -> None:
        """The step took the schedule from one share to the other."""

    def scores(self) -> dict[str, float]:
        """Those of the average on held-out images, for the log. Nothing may change."""

    def state(self) -> dict[str, Any]:
        """Whatever else has changed since it was made, in plain values."""

    def restore(self, state: dict[str, Any]) -> None: ...


def train(objective: Objective, options: TrainingOptions, limit: Limit, task: str) -> History:
    """It takes at least one step."""
    device = options.device
    peak_rates = [group["lr"] for group in _groups(objective)]
    history = _resumed(objective, options) or History(_seconds_to_train(limit, task))
    with (
        distributed.shared(objective.learner, device) as learner,
        _signals() as caught,
        reporting(task) as report,
        closing(_batches(objective, device, options.seed, history.step)) as batches,
    ):
        started = time.monotonic() - history.spent
        save_at = history.spent + SECONDS_BETWEEN_CHECKPOINTS
        while (before := history.share) < 1:
            for group, rate in zip(_groups(objective), peak_rates, strict=True):
                group["lr"] = rate * objective.rate_factor(before)
            losses, sound = _gradients(objective, learner, next(batches), device)
            history.spent, broken, stop = distributed.highest(
                [time.monotonic() - started, not sound, max(caught, default=0)]
            )
            if broken:
                _write_log(history, options)
                problem = f"{task}: the loss is not a number at step {history.step + 1}."
                raise DivergedError(problem, objective.average)
            for optimizer in objective.optimizers:
                optimizer.step()
            by_steps = (history.step + 1) / (limit.steps or math.inf)
            history.advance(min(max(by_steps, history.spent / history.seconds), 1), losses)
            objective.after_step(before, history.share)
            if int(before * SCORINGS) < int(history.share * SCORINGS):
                history.add_scores(objective.scores())
            report(history.share, f"step {history.step}, loss {sum(losses.values()):.3f}")

            if history.share < 1 and (stop or history.spent >= save_at):
                pause = TRAINING_PER_SAVING * _save(objective, history, options)
                save_at = history.spent + max(SECONDS_BETWEEN_CHECKPOINTS, pause)
                if stop:
                    raise StoppedError(f"{task}: stopped at step {history.step}.", int(stop))
    _write_log(history, options)
    log.info("%s: %d steps in %.1f minutes", task, history.step, history.spent / 60)
    return history


def _seconds_to_train(limit: Limit, task: str) -> float:
    """Downloads and checks count against --minutes, but must not leave a model untrained."""
    least = LEAST_TRAINING_SHARE * 60 * (limit.minutes or 0)
    if (left := limit.seconds_left()) < least:
        log.warning("%s: getting ready took most of --minutes, so this will run over it", task)
    return max(left, least)


def averaged_copy(model: Network) -> Network:
    """A copy for `ema_update` to keep as the model's moving average."""
    return deepcopy(model).eval()


@torch.no_grad()
def ema_update(average: nn.Module, model: nn.Module, decay: float) -> None:
    """Move an exponential moving average towards the model."""
    old, new = (
        [tensor for tensor in (*each.parameters(), *each.buffers()) if tensor.is_floating_point()]
        for each in (average, model)
    )
    torch._foreach_lerp_(old, new, 1 - decay)


def _gradients(
    objective: Objective, learner: nn.Module, drawn: tuple[Any, int], device: torch.device
) -> tuple[dict[str, float], bool]:
    """The losses, and whether they and their gradients are all numbers."""
    batch, seed = drawn
    # Each step has a seed of its own, so a checkpoint need hold no random state.
    (torch.cuda if device.type == "cuda" else torch.default_generator).manual_seed(seed)
    for optimizer in objective.optimizers:
        optimizer.zero_grad()
    try:
        with fastest_precision(device):
            losses = learner(batch.to(device))
        values = torch.stack(list(losses.values()))
        values.sum().backward()
    except torch.OutOfMemoryError:
        raise OrgatkError(
            "The GPU has too little free memory for a batch. Free some, or use the default preset."
        ) from None
    norms = [
        nn.utils.clip_grad_norm_(
            [parameter for group in optimizer.param_groups for parameter in group["params"]],
            objective.max_gradient_norm,
            foreach=True,
        )
        for optimizer in objective.optimizers
    ]
    numbers = torch.cat([values.detach(), torch.stack(norms)]).tolist()
    return dict(zip(losses, numbers, strict=False)), all(map(math.isfinite, numbers))


def _batches(
    objective: Objective, device: torch.device, seed: int, first: int
) -> Generator[tuple[Any, int], None, None]:
    """Each batch beside a seed for the step that uses it."""

    def draw(step: int) -> tuple[Any, int]:
        rng = np.random.default_rng([seed, step, launch.rank()])
        return objective.batch(rng), int(rng.integers(2**63))

    # On a CPU every core is already busy, and drawing in turn keeps a seeded run repeatable.
    if device.type == "cpu":
        yield from map(draw, count(first))
    with ThreadPoolExecutor(BATCHES_AHEAD) as pool:
        ahead = deque(pool.submit(draw, first + step) for step in range(BATCHES_AHEAD))
        for step in count(first + BATCHES_AHEAD):
            ahead.append(pool.submit(draw, step))
            yield ahead.popleft().result()


def _groups(objective: Objective) -> list[dict[str, Any]]:
    return [group for optimizer in objective.optimizers for group in optimizer.param_groups]


def _parts(objective: Objective) -> list[nn.Module | torch.optim.Optimizer]:
    return [objective.learner, objective.average, *objective.optimizers]


def _resumed(objective: Objective, options: TrainingOptions) -> History | None:
    if not (options.checkpoint and (state := options.checkpoint.load())):
        return None
    for part, saved in zip(_parts(objective), state["parts"], strict=True):
        part.load_state_dict(saved)
    objective.restore(state["objective"])
    history = History(**state["history"])
    log.info("Resuming from step %d, at %.0f%%", history.step, 100 * history.share)
    return history


def _save(objective: Objective, history: History, options: TrainingOptions) -> float:
    """Returns the seconds that it took."""
    started = time.monotonic()
    if options.checkpoint and not launch.rank():
        parts = [part.state_dict() for part in _parts(objective)]
        state = {"parts": parts, "objective": objective.state(), "history": asdict(history)}
        options.checkpoint.save(state)
    _write_log(history, options)
    return time.monotonic() - started


def _write_log(history: History, options: TrainingOptions) -> None:
    if options.checkpoint and not launch.rank():
        history.write(options.checkpoint.log)


@contextmanager
def _signals() -> Iterator[list[int]]:
    """The stop signals that have come. They wait for the end of the step."""
    caught: list[int] = []
    on_main_thread = threading.current_thread() is threading.main_thread()
    wanted = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    earlier = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in wanted}
    try:
        yield caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

"""The one training loop."""

import logging
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict

import torch
from torch import nn

from orgatk import launch
from orgatk.errors import DivergedError, OrgatkError, StoppedError
from orgatk.models.device import Network
from orgatk.progress import reporting
from orgatk.training import distributed
from orgatk.training.feed import Feed, feeding
from orgatk.training.history import History, Progress
from orgatk.training.objective import Objective
from orgatk.training.options import TrainingOptions
from orgatk.training.schedule import Limit, ema_decay
from orgatk.training.step import Readings, Step, weights_of

log = logging.getLogger(__name__)

STEPS_BETWEEN_READINGS = 10
SECONDS_BETWEEN_CHECKPOINTS = 30
TRAINING_PER_SAVING = 100
"""Seconds of training for each one of saving, at the least, which spaces out large saves."""
LEAST_TRAINING_SHARE = 0.5
SCORINGS = 5


class Monitor:
    """Reads the losses back, several steps' at once, since each reading makes a GPU wait.

    A bad step is thus found late, so the average is kept as it was at the last good reading.
    """

    def __init__(self, average: nn.Module, history: History, task: str) -> None:
        self.average, self.history, self.task = average, history, task
        self.unread: list[tuple[Progress, Readings]] = []
        self.weights = weights_of(average)
        self.last_good = [tensor.clone() for tensor in self.weights]

    def read(self) -> float:
        """Returns the mean loss. It raises if a loss or a gradient was not a number."""
        unread, self.unread = self.unread, []
        table = torch.stack([numbers for _, (_, numbers) in unread]).cpu()
        broken = distributed.highest((~table.isfinite().all(1)).tolist())
        for (progress, (names, _)), row, bad in zip(unread, table.tolist(), broken, strict=True):
            if bad:
                torch._foreach_copy_(self.weights, self.last_good)
                problem = f"{self.task}: the loss is not a number at step {progress.step}."
                raise DivergedError(problem, self.average)
            self.history.add_losses(progress, dict(zip(names, row, strict=False)))
        torch._foreach_copy_(self.last_good, self.weights)
        return float(table[:, : len(names)].sum(1).mean())


def train(objective: Objective, options: TrainingOptions, limit: Limit, task: str) -> History:
    """It takes at least one step."""
    device = options.device
    with (
        distributed.shared(objective.learner, device) as learner,
        _signals() as caught,
        reporting(task) as report,
        feeding(objective, options.seed, device) as feed,
        closing(Step(objective, learner, device)) as step,
    ):
        history = _resumed(objective, options) or History(_seconds_to_train(limit, task))
        monitor, note = Monitor(objective.average, history, task), ""
        started = time.monotonic() - history.spent
        save_at = history.spent + SECONDS_BETWEEN_CHECKPOINTS
        while (before := history.share) < 1:
            by_steps = (history.step + 1) / (limit.steps or math.inf)
            after = min(max(by_steps, history.spent / history.seconds), 1)
            readings = _take(step, feed, history, after)
            spent, stop = distributed.highest([time.monotonic() - started, max(caught, default=0)])
            monitor.unread.append((history.advance(after, spent), readings))

            scoring = int(before * SCORINGS) < int(after * SCORINGS)
            saving = after < 1 and (stop or spent >= save_at)
            if scoring or saving or len(monitor.unread) >= STEPS_BETWEEN_READINGS:
                try:
                    note = f", loss {monitor.read():.3f}"
                except DivergedError:
                    _write_log(history, options)
                    raise
            objective.after_step(before, after)
            if scoring:
                history.add_scores(objective.scores())
            report(after, f"step {history.step}{note}")

            if saving:
                pause = TRAINING_PER_SAVING * _save(objective, history, options)
                save_at = spent + max(SECONDS_BETWEEN_CHECKPOINTS, pause)
                if stop:
                    raise StoppedError(f"{task}: stopped at step {history.step}.", int(stop))
    _write_log(history, options)
    log.info("%s: %d steps in %.1f minutes", task, history.step, history.spent / 60)
    return history


def _take(step: Step, feed: Feed, history: History, after: float) -> Readings:
    """A batch that does not fit in the GPU's memory is halved, and so are all later ones."""
    objective = step.objective
    rates = (
        objective.rate_factor(history.share),
        ema_decay(objective.ema_rate, after - history.share),
    )
    while True:
        with suppress(torch.OutOfMemoryError):
            return step(*feed(history.step, history.halvings), *rates)
        # The other processes are by now in the middle of the step, which cannot be begun again.
        if 2**history.halvings >= objective.batch_size or launch.processes() > 1:
            raise OrgatkError(
                "The GPU has too little free memory to train. Free some, or use --device cpu."
            )
        step.close()
        history.halvings += 1
        log.warning("The GPU has too little free memory for a batch, so batches are halved")


def _seconds_to_train(limit: Limit, task: str) -> float:
    """Downloads and checks count against --minutes, but must not leave a model untrained."""
    least = LEAST_TRAINING_SHARE * 60 * (limit.minutes or 0)
    if (left := limit.seconds_left()) < least:
        log.warning("%s: getting ready took most of --minutes, so this will run over it", task)
    return max(left, least)


def averaged_copy(model: Network) -> Network:
    """A copy for training to keep as the model's moving average."""
    return deepcopy(model).eval()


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

"""The one training loop."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from itertools import count
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from orgatk.errors import OrgatkError
from orgatk.models.device import Network, fastest_precision
from orgatk.progress import reporting
from orgatk.training.schedule import Limit

log = logging.getLogger(__name__)

BATCHES_AHEAD = 8


class Objective(Protocol):
    max_gradient_norm: float

    @property
    def optimizers(self) -> Sequence[torch.optim.Optimizer]: ...

    def batch(self, rng: np.random.Generator) -> Any:
        """Draw a batch on the CPU. Several threads may call this at once."""

    def losses(self, batch: Any) -> Sequence[Tensor]:
        """One loss for each optimiser."""

    def rate_factor(self, share: float) -> float: ...

    def after_step(self, before: float, after: float) -> None:
        """The step took the schedule from one share to the other."""


def train(objective: Objective, limit: Limit, device: torch.device, seed: int, task: str) -> int:
    """Returns the number of steps taken, which is at least one."""
    groups = [group for optimizer in objective.optimizers for group in optimizer.param_groups]
    peak_rates = [group["lr"] for group in groups]
    started, seconds = time.monotonic(), max(limit.seconds_left(), 1e-3)
    step, share = 0, 0.0
    with reporting(task) as report:
        for step, batch in enumerate(_batches(objective, device, seed), 1):
            for group, rate in zip(groups, peak_rates, strict=True):
                group["lr"] = rate * objective.rate_factor(share)
            loss = _descend(objective, batch, device)
            if not math.isfinite(loss):
                raise OrgatkError(f"{task}: the loss is not a number at step {step}.")
            by_clock = (time.monotonic() - started) / seconds
            before, share = share, min(max(step / (limit.steps or math.inf), by_clock), 1)
            objective.after_step(before, share)
            report(share, f"step {step}, loss {loss:.3f}")
            if share == 1:
                break
    log.info("%s: %d steps in %.1f minutes", task, step, (time.monotonic() - started) / 60)
    return step


def averaged_copy(model: Network) -> Network:
    """A copy for `follow` to keep as the model's moving average."""
    return deepcopy(model).eval()


@torch.no_grad()
def follow(average: nn.Module, model: nn.Module, decay: float) -> None:
    """Move an exponential moving average towards the model."""
    old, new = (
        [tensor for tensor in (*each.parameters(), *each.buffers()) if tensor.is_floating_point()]
        for each in (average, model)
    )
    torch._foreach_lerp_(old, new, 1 - decay)


def _descend(objective: Objective, batch: Any, device: torch.device) -> float:
    with fastest_precision(device):
        losses = objective.losses(batch)
    # All gradients come before any update, since the losses may share a graph.
    for optimizer, loss in zip(objective.optimizers, losses, strict=True):
        parameters = [p for group in optimizer.param_groups for p in group["params"]]
        optimizer.zero_grad()
        loss.backward(inputs=parameters, retain_graph=loss is not losses[-1])
        nn.utils.clip_grad_norm_(parameters, objective.max_gradient_norm, foreach=True)
    for optimizer in objective.optimizers:
        optimizer.step()
    return losses[0].item()


def _batches(objective: Objective, device: torch.device, seed: int) -> Iterator[Any]:
    def draw(step: int) -> Any:
        return objective.batch(np.random.default_rng([seed, step]))

    # On a CPU every core is already busy, and drawing in turn keeps a seeded run repeatable.
    if device.type == "cpu":
        yield from map(draw, count())
    with ThreadPoolExecutor(BATCHES_AHEAD) as pool:
        ahead = deque(pool.submit(draw, step) for step in range(BATCHES_AHEAD))
        for step in count(BATCHES_AHEAD):
            ahead.append(pool.submit(draw, step))
            yield ahead.popleft().result()

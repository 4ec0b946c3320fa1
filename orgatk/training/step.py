"""One training step, from the batch to the EMA update, in which Python never waits for a GPU."""

from typing import Any

import torch
from torch import Tensor, nn

from orgatk import launch
from orgatk.models import graphs
from orgatk.models.device import fastest_precision
from orgatk.training.objective import Objective

Readings = tuple[tuple[str, ...], Tensor]
"""The names of the losses. Their values, and then the gradients' norms, still on the device."""


class Step:
    def __init__(self, objective: Objective, learner: nn.Module, device: torch.device) -> None:
        """`learner` is the objective's, as the processes share it. No step has yet been taken."""
        self.objective, self.learner, self.device = objective, learner, device
        # DDP has Python look for unused weights in every step, which a graph would skip.
        recorded = graphs.wanted_on(device) and launch.processes() == 1
        self.launch = graphs.Graphs(device) if recorded else graphs.Eager(device)
        self.peak_rates = [group["lr"] for group in self._groups()]
        self.averaged, self.learnt = map(weights_of, (objective.average, objective.model))

    def __call__(self, batch: Any, seed: int, rate_factor: float, ema_decay: float) -> Readings:
        # Each step has a seed of its own, so a checkpoint need hold no random state.
        _generator(self.device).manual_seed(seed)
        return self.launch(self.update, batch, torch.tensor([rate_factor, 1 - ema_decay]))

    def update(self, batch: Any, rates: Tensor) -> Readings:
        """All that a CUDA graph records."""
        rate_factor, ema_weight = rates.unbind()
        for group, rate in zip(self._groups(), self.peak_rates, strict=True):
            group["lr"] = rate * rate_factor
            # Fused optimizers work alike either way, but complain if this is not the truth.
            group["capturable"] = rates.is_cuda and torch.cuda.is_current_stream_capturing()
        try:
            with fastest_precision(self.device):
                losses = self.learner(batch)
            values = torch.stack(list(losses.values()))
            values.sum().backward()
            norms = [self._descend(optimizer) for optimizer in self.objective.optimizers]
        finally:
            self.learner.zero_grad()
        ema_update(self.averaged, self.learnt, ema_weight)
        return tuple(losses), torch.cat([values.detach(), torch.stack(norms)])

    def close(self) -> None:
        self.launch.close()

    def _groups(self) -> list[dict[str, Any]]:
        return [group for each in self.objective.optimizers for group in each.param_groups]

    def _descend(self, optimizer: torch.optim.Optimizer) -> Tensor:
        """Returns the gradient's norm before it was clipped."""
        weights = [each for group in optimizer.param_groups for each in group["params"]]
        norm = nn.utils.clip_grad_norm_(weights, self.objective.max_gradient_norm, foreach=True)
        optimizer.step()
        return norm


def weights_of(model: nn.Module) -> list[Tensor]:
    tensors = (*model.parameters(), *model.buffers())
    return [tensor.detach() for tensor in tensors if tensor.is_floating_point()]


def ema_update(averaged: list[Tensor], learnt: list[Tensor], weight: Tensor) -> None:
    """Move an exponential moving average towards the model's weights."""
    if weight.is_cpu:
        torch._foreach_lerp_(averaged, learnt, [weight] * len(averaged))
        return
    # On a GPU that would take a kernel for each tensor, and these take a few for them all.
    moves = torch._foreach_sub(learnt, averaged)
    torch._foreach_mul_(moves, weight)
    torch._foreach_add_(averaged, moves)


def _generator(device: torch.device) -> torch.Generator:
    if device.type == "cpu":
        return torch.default_generator
    return torch.cuda.default_generators[device.index or 0]

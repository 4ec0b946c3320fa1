"""What the training loop needs to know of whatever it trains."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn


class Objective(Protocol):
    max_gradient_norm: float
    ema_rate: float
    """For each step of the paper's schedule."""

    @property
    def learner(self) -> nn.Module:
        """Takes a padded batch, and gives the losses by name, to be summed.

        It is static: no shape in it depends on a value, and it never waits for a GPU.
        """

    @property
    def model(self) -> nn.Module:
        """The learner, or the part of it that is wanted."""

    @property
    def average(self) -> nn.Module:
        """The moving average of the model's weights, which is the result."""

    @property
    def optimizers(self) -> Sequence[torch.optim.Optimizer]:
        """Fused ones, which take their learning rates as tensors."""

    @property
    def batch_size(self) -> int:
        """The crops in a batch, or from its largest source: what a lack of memory halves."""

    @property
    def phase(self) -> int:
        """A batch that was drawn ahead of time is not used once this has changed."""

    def draw(self, rng: np.random.Generator, halvings: int) -> Callable[[], Any]:
        """Choose crops, and give the rest of the work on their batch.

        Several threads may call this at once. The rest may be pickled and done in another
        process, so it reads no file and uses no GPU.
        """

    def padded(self, batch: Any) -> Any:
        """In one of a few shapes."""

    def rate_factor(self, share: float) -> float: ...

    def after_step(self, before: float, after: float) -> None:
        """The step took the schedule from one share to the other."""

    def scores(self) -> dict[str, float]:
        """Those of the average on held-out images, for the log. Nothing may change."""

    def state(self) -> dict[str, Any]:
        """Whatever else has changed since it was made, in plain values."""

    def restore(self, state: dict[str, Any]) -> None: ...

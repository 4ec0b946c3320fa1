"""How many rows a tensor gets, where only the data can say how many it needs.

A CUDA graph cannot wait to learn a count. So for one the number of rows is fixed beforehand, and
a mask says which are real. Training always works so. Plain prediction skips the padding.
"""

import math
from collections.abc import Callable, Hashable
from typing import TypeVar

import torch
from torch import Tensor

from orgatk.models.graphs import Eager
from orgatk.models.nested import signature

Result = TypeVar("Result")

FEWEST_ROWS = 16
HEADROOM = 1.5


def leading(wanted: Tensor, count: int, keys: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The indices of `count` wanted entries along the last axis, and which of those are real.

    Low keys come first. Where too few are wanted they are repeated, so that batch normalisation
    sees nothing but real rows.
    """
    places, total = torch.arange(count, device=wanted.device), wanted.sum(-1, keepdim=True)
    ranks = places % total.clamp(min=1)
    if keys is None:
        indices = torch.searchsorted(wanted.cumsum(-1), ranks + 1) * (total > 0)
    else:
        indices = keys.where(wanted, torch.inf).argsort(stable=True).gather(-1, ranks)
    return indices, places < total


def drawn(wanted: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `leading`, at random."""
    return leading(wanted, count, torch.rand(wanted.shape, device=wanted.device))


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Padding has no weight. Zero where there is nothing to average."""
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


def bucket(count: int) -> int:
    """The next power of two, so that any count gives one of a few shapes."""
    return 1 << max(count - 1, 0).bit_length()


class Capacity:
    """Gives each selection just the rows that it needs, and notes how many that was."""

    def __init__(self) -> None:
        self.needs: dict[str, Tensor] = {}

    def size(self, name: str, needed: Tensor, most: int) -> int:
        """For the selection of this name, which has `most` rows to choose from."""
        self.needs[name] = needed
        return int(needed)

    def rows(self, name: str, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """As `leading`, for all that are wanted."""
        return leading(wanted, self.size(name, wanted.sum(-1).max(), wanted.shape[-1]))


class FixedCapacity(Capacity):
    """Gives each the rows that were counted out for it beforehand."""

    def __init__(self, sizes: dict[str, int]) -> None:
        super().__init__()
        self.sizes = sizes

    def size(self, name: str, needed: Tensor, most: int) -> int:
        self.needs[name] = needed
        return min(self.sizes[name], most)


class Capacities:
    """Runs a network's methods with just the rows that they need."""

    def __call__(self, method: Callable[..., Result], *arguments: object) -> Result:
        """`method` takes a `Capacity`, and then the arguments."""
        return method(Capacity(), *arguments)

    def launch(self, method: Callable[..., Result], *arguments: object) -> Result:
        """For a method that selects no rows."""
        return method(*arguments)

    def padding(self, count: int) -> int:
        """The rows to give an argument that has `count` real ones."""
        return count

    def close(self) -> None:
        """Free the memory that earlier calls have kept."""


class FixedCapacities(Capacities):
    """Runs them with fixed rows, and again with more if those ran short, so that none is lost.

    The first call with each signature shows how many rows such calls need.
    """

    def __init__(self, launcher: Eager) -> None:
        self.launcher = launcher
        self.sizes: dict[Hashable, dict[str, int]] = {}

    def __call__(self, method: Callable[..., Result], *arguments: object) -> Result:
        key = method.__name__, signature(arguments)
        if key not in self.sizes:
            capacity = Capacity()
            result = method(capacity, *arguments)
            self.sizes[key] = {name: _room(int(need)) for name, need in capacity.needs.items()}
            return result
        sizes = self.sizes[key]
        while True:
            result, needs = self.launch(with_needs, method, tuple(sizes.items()), arguments)
            counts = dict(zip(needs, torch.stack(list(needs.values())).tolist(), strict=True))
            short = {name: _room(count) for name, count in counts.items() if count > sizes[name]}
            if not short:
                return result
            sizes |= short

    def launch(self, method: Callable[..., Result], *arguments: object) -> Result:
        return self.launcher(method, *arguments)

    def padding(self, count: int) -> int:
        return max(bucket(count), FEWEST_ROWS)

    def close(self) -> None:
        self.launcher.close()


def with_needs(
    method: Callable[..., Result], sizes: tuple[tuple[str, int], ...], arguments: tuple[object, ...]
) -> tuple[Result, dict[str, Tensor]]:
    """All that a CUDA graph records."""
    capacity = FixedCapacity(dict(sizes))
    return method(capacity, *arguments), capacity.needs


def _room(needed: int) -> int:
    return max(math.ceil(HEADROOM * needed), FEWEST_ROWS)

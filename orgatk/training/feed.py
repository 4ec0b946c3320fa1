"""Batches for the training loop: made in turn for a CPU, and ahead of time for a GPU."""

import gc
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from orgatk import launch
from orgatk.models.device import thread_pool
from orgatk.models.nested import mapped
from orgatk.training.objective import Objective

BATCHES_AHEAD = 12
MOST_WORKERS = 8
IDLE_SECONDS = 300
"""After which a worker ends, even if its parent was killed."""

Seeded = tuple[Any, int]
"""A batch, beside a seed for the step that uses it."""


class Feed:
    """A step's batch depends on its number and the seed, and not on who makes it or when."""

    def __init__(self, objective: Objective, seed: int) -> None:
        self.objective, self.seed = objective, seed

    def __call__(self, step: int, halvings: int) -> Seeded:
        return self._made(step, halvings)

    def _made(self, step: int, halvings: int) -> Seeded:
        rng = np.random.default_rng([self.seed, step, launch.rank()])
        seed = int(rng.integers(2**63))
        return self._finished(self.objective.draw(rng, halvings)), seed

    def _finished(self, work: Callable[[], Any]) -> Any:
        return self.objective.padded(work())


class FeedAhead(Feed):
    """Threads read images and choose crops, and processes do the rest.

    Most of that is small NumPy calls, which hold the GIL: threads alone could not keep up.
    """

    def __init__(
        self, objective: Objective, seed: int, threads: Executor, workers: Executor
    ) -> None:
        super().__init__(objective, seed)
        self.threads, self.workers, self.started = threads, workers, workers.submit(int)
        self.coming: dict[tuple[int, int, int], Future[Seeded]] = {}

    def __call__(self, step: int, halvings: int) -> Seeded:
        phase = self.objective.phase
        wanted = [(ahead, halvings, phase) for ahead in range(step, step + BATCHES_AHEAD)]
        self.coming = {
            key: self.coming.get(key) or self.threads.submit(self._made, *key[:2]) for key in wanted
        }
        return self.coming[wanted[0]].result()

    def _finished(self, work: Callable[[], Any]) -> Any:
        # Workers take seconds to import torch, and training need not wait for that.
        batch = self.workers.submit(work).result() if self.started.done() else work()
        return mapped(_pinned, self.objective.padded(batch))


@contextmanager
def feeding(objective: Objective, seed: int, device: torch.device) -> Iterator[Feed]:
    if device.type == "cpu":  # Every core is busy with the step.
        yield Feed(objective, seed)
        return
    # Unlike multiprocessing, loky neither forks CUDA's threads nor runs a user's script again.
    import loky

    count = min(max(loky.cpu_count() // launch.processes() - 1, 1), MOST_WORKERS)
    workers = loky.ProcessPoolExecutor(
        count, timeout=IDLE_SECONDS, initializer=_start_worker, env={"OMP_NUM_THREADS": "1"}
    )
    with workers, thread_pool(BATCHES_AHEAD, 1) as threads:
        yield FeedAhead(objective, seed, threads, workers)


def _start_worker() -> None:
    """A stop signal reaches every process, but the loop must end its step and save first."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    cv2.setNumThreads(1)
    gc.freeze()  # loky collects every second, which would go through all of torch.


def _pinned(tensor: Tensor) -> Tensor:
    """From any other memory, a copy to the GPU waits for the step before."""
    return tensor.pin_memory()

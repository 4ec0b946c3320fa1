"""CUDA graphs: a function's kernels are recorded once, and then launched by one call.

The function must be static. Its shapes follow from its arguments' shapes, it reads nothing back
from the GPU, and whatever changes between calls reaches it as a tensor.
"""

import os
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

from orgatk.models.nested import mapped, signature, tensors_of

Result = TypeVar("Result")

SWITCH = "ORGATK_CUDA_GRAPHS"
WARM_UPS = 2
"""Plain calls with each signature before it is recorded. A rare one is never worth recording."""
MOST_GRAPHS = 16
"""Each keeps its own inputs and outputs on the GPU."""


class Eager:
    """Calls a function, with its arguments on the device."""

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def __call__(self, function: Callable[..., Result], *arguments: object) -> Result:
        return function(*mapped(self._sent, arguments))

    def close(self) -> None:
        """Free the memory that earlier calls have kept. More calls may follow."""

    def _sent(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, non_blocking=True)


@dataclass(frozen=True)
class Recording:
    inputs: list[Tensor]
    replay: Callable[[], None]
    outputs: Any


class Graphs(Eager):
    """Gives what `Eager` does, and has the function's side effects just once for each call.

    Warm-ups are therefore the first real calls, and nothing has to be undone after them.
    """

    def __init__(self, device: torch.device) -> None:
        super().__init__(device)
        self.recorder = Recorder(device)
        self.calls: Counter[Hashable] = Counter()
        self.recordings: dict[Hashable, Recording] = {}

    def __call__(self, function: Callable[..., Result], *arguments: object) -> Result:
        key = function, signature(arguments)
        if key not in self.recordings:
            # Views that share memory, or that repeat one value, could not be written to.
            inputs = mapped(lambda tensor: self._sent(tensor).clone(), arguments)
            if self.calls[key] < WARM_UPS or len(self.recordings) >= MOST_GRAPHS:
                result = self.recorder.warm_up(lambda: function(*inputs))
                self.calls[key] += 1
                return result
            replay, outputs = self.recorder.record(lambda: function(*inputs))
            self.recordings[key] = Recording(tensors_of(inputs), replay, outputs)
        recording = self.recordings[key]
        for buffer, tensor in zip(recording.inputs, tensors_of(arguments), strict=True):
            buffer.copy_(tensor, non_blocking=True)
        recording.replay()
        # The graphs share their memory, so the next one to run may write over these outputs.
        return mapped(Tensor.clone, recording.outputs)

    def close(self) -> None:
        self.calls.clear()
        self.recordings.clear()
        self.recorder = Recorder(self.device)  # A pool ends with the last graph that uses it.


class Recorder:
    """The calls to CUDA itself."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.stream = device, torch.cuda.Stream(device)
        self.pool = torch.cuda.graph_pool_handle()

    def warm_up(self, work: Callable[[], Result]) -> Result:
        """On the stream that will record, for which libraries set up their workspaces."""
        main = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(main)
        try:
            with torch.cuda.stream(self.stream):
                return work()
        finally:
            main.wait_stream(self.stream)

    def record(self, work: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
        """Nothing is computed until the first replay, which fills the result's tensors."""
        graph = torch.cuda.CUDAGraph()
        # Other threads go on pinning batches and painting images meanwhile.
        capture = torch.cuda.graph(graph, self.pool, self.stream, "thread_local")
        with torch.cuda.device(self.device), capture:
            result = work()
        return graph.replay, result


def wanted_on(device: torch.device) -> bool:
    return device.type == "cuda" and os.environ.get(SWITCH) == "1"

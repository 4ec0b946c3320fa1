"""A stand-in for CUDA's graph capture, on the CPU."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from orgatk.models.nested import tensors_of


class Tape(TorchDispatchMode):
    """Replays the operators that a function called, with none of its Python, as a graph does."""

    def __init__(self):
        super().__init__()
        self.calls, self.result, self.replays = [], None, 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        result = operator(*arguments, **options or {})
        self.calls.append((operator, (arguments, options or {}), result))
        return result

    def replay(self):
        self.replays += 1
        if self.replays == 1:  # Unlike CUDA's, the recording has done the work once already.
            return
        latest = {}
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            for operator, given, recorded in self.calls:
                arguments, options = tree_map_only(
                    torch.Tensor, lambda tensor: latest.get(id(tensor), tensor), given
                )
                result = tree_leaves(operator(*arguments, **options))
                latest.update(zip(map(id, tree_leaves(recorded)), result, strict=True))
            for output in tensors_of(self.result):
                output.copy_(latest.get(id(output), output))


class TapeRecorder:
    def __init__(self, device):
        pass

    def warm_up(self, work):
        return work()

    def record(self, work):
        with Tape() as tape:
            tape.result = work()
        return tape.replay, tape.result

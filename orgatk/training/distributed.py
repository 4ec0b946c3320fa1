"""The processes that train one model together, through PyTorch's DDP."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import distributed, nn

from orgatk import launch


@contextmanager
def shared(learner: nn.Module, device: torch.device) -> Iterator[nn.Module]:
    """The learner, with its gradients averaged over the processes if there are several."""
    if launch.processes() == 1:
        yield learner
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        # The fast preset has weights that no loss reaches.
        yield nn.parallel.DistributedDataParallel(learner, find_unused_parameters=True)
    finally:
        distributed.destroy_process_group()


def highest(values: Sequence[float]) -> list[float]:
    """Each process has its own clock and signals, and all must act on them at the same step."""
    if launch.processes() == 1:
        return list(values)
    tensor = torch.tensor(values, dtype=torch.float64)
    distributed.all_reduce(tensor, distributed.ReduceOp.MAX)
    return tensor.tolist()

"""A network with its constant scalings folded into the layers before them, for inference."""

import itertools
from copy import deepcopy
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor, nn

from orgatk.models.device import Network
from orgatk.models.fusing import fuse

_FOLDED: WeakSet[nn.Module] = WeakSet()


@torch.no_grad()
def folded(network: Network) -> Network:
    """A copy that gives the same results in fewer passes over memory, and cannot be trained."""
    if network in _FOLDED:
        return network
    network = deepcopy(network).eval().requires_grad_(False)
    _FOLDED.add(network)
    modules: list[Any] = list(network.modules())
    for module in modules:
        children: list[tuple[str, Any]] = list(module.named_children())
        for (_, layer), (name, norm) in itertools.pairwise(children):
            if isinstance(layer, nn.Conv2d) and getattr(norm, "running_var", None) is not None:
                gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
                _rescale(layer, gain, norm.bias - gain * norm.running_mean)
                setattr(module, name, getattr(norm, "act", nn.Identity()))
        # A ConvNeXt block's scale would also turn its bf16 output into fp32.
        if getattr(module, "gamma", None) is not None:
            _rescale(module.mlp.fc2, module.gamma, 0)
            module.gamma = None
    if next(network.parameters()).is_cpu and torch.backends.mkldnn.is_available():
        fuse(network)
    return network


def _rescale(layer: nn.Conv2d | nn.Linear, gain: Tensor, shift: Tensor | float) -> None:
    layer.weight.mul_(gain.view(-1, *[1] * (layer.weight.ndim - 1)))
    bias = torch.zeros_like(gain) if layer.bias is None else layer.bias
    layer.bias = nn.Parameter(bias * gain + shift, requires_grad=False)

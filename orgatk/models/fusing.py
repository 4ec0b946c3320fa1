"""Convolutions that apply their activation as they write, by oneDNN, for inference on a CPU.

Left to choose, PyTorch also passes oneDNN over for 1 x 1 kernels on one thread, at half the speed.
"""

import torch
from timm.layers import Mlp
from torch import Tensor, nn

from orgatk.models.device import working_type


class FusedConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d, activation: str) -> None:
        super().__init__()
        self.layer, self.activation = layer, activation

    def forward(self, inputs: Tensor) -> Tensor:
        layer, dtype = self.layer, working_type(inputs.device)
        return torch.ops.mkldnn._convolution_pointwise(
            inputs.to(dtype, memory_format=torch.channels_last),
            layer.weight.to(dtype),
            None if layer.bias is None else layer.bias.to(dtype),
            *(layer.padding, layer.stride, layer.dilation, layer.groups),
            *(self.activation, [], "none" if self.activation == "gelu" else ""),
        )


def fuse(network: nn.Module) -> None:
    """Only in modules that are known to call their layers one after another."""
    for module in [each for each in network.modules() if isinstance(each, nn.Sequential | Mlp)]:
        steps = [(n, s) for n, s in module.named_children() if not isinstance(s, nn.Identity)]
        for (name, layer), (after, following) in zip(steps, [*steps[1:], ("", None)], strict=False):
            if type(layer) is nn.Conv2d and layer.padding_mode == "zeros":
                activation = _activation(following)
                setattr(module, name, FusedConvolution(layer, activation))
                if activation != "none":
                    setattr(module, after, nn.Identity())


def _activation(module: nn.Module | None) -> str:
    """By oneDNN's name for it. timm has a GELU class of its own."""
    return {"ReLU": "relu", "GELU": "gelu"}.get(type(module).__name__, "none")

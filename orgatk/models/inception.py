"""The networks whose features FID compares."""

import sys
import zlib
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from orgatk.choices import FidNetwork
from orgatk.errors import OrgatkError
from orgatk.imaging.light import as_channels, display_range
from orgatk.models.device import has_bf16, on_device
from orgatk.models.folding import folded
from orgatk.models.pretrained import INCEPTION, create_pretrained

SIDE = 299


class Inception:
    """pytorch-fid's runs in fp32, to give that package's figures. Ours takes bf16 if it can."""

    def __init__(self, name: FidNetwork, device: torch.device, weights: Path | None = None) -> None:
        self.device, self.bf16 = device, name != "pytorch-fid" and has_bf16(device)
        if name == "pytorch-fid":
            if weights:
                raise OrgatkError("--weights is for --network inception-v3 alone.")
            network = pytorch_fid_network()
        else:
            network = create_pretrained(INCEPTION, weights, num_classes=0)
        self.identity = name, self.bf16, device.type, _checksum(network)
        """All that the features depend on, beside the pictures."""
        self.network = on_device(folded(network), device)

    @torch.inference_mode()
    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        """(pictures, 2048), from images of any size and depth."""
        batch = torch.cat([self._prepared(picture) for picture in pictures])
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            features = self.network((2 * batch - 1).contiguous(memory_format=torch.channels_last))
        return features.flatten(1).float().cpu().numpy()

    def _prepared(self, picture: np.ndarray) -> torch.Tensor:
        pixels = torch.from_numpy(as_channels(display_range(picture), 3)).to(self.device)
        return functional.interpolate(pixels[None].permute(0, 3, 1, 2), SIDE, mode="bilinear")


def pytorch_fid_network() -> nn.Module:
    from pytorch_fid.inception import InceptionV3

    try:
        with redirect_stdout(sys.stderr):  # torch.hub announces a download on standard output.
            return nn.Sequential(*InceptionV3().blocks)
    except OSError as error:
        raise OrgatkError(
            f"Cannot download pytorch-fid's weights ({error}). Run `orgatk download --network "
            "pytorch-fid` where there is a network, or use --network inception-v3."
        ) from error


def _checksum(network: nn.Module) -> list[int]:
    return [
        zlib.crc32(tensor.contiguous().numpy().tobytes())
        for tensor in network.state_dict().values()
    ]

"""The networks whose features FID compares."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from orgatk.choices import FidNetwork
from orgatk.data.light import as_channels, display_range
from orgatk.errors import OrgatkError
from orgatk.models.device import on_device
from orgatk.models.pretrained import INCEPTION, create_pretrained

SIDE = 299


class Inception:
    """Always in fp32, so that a figure does not depend on the hardware."""

    def __init__(self, name: FidNetwork, device: torch.device, weights: Path | None = None) -> None:
        self.device = device
        if name == "pytorch-fid":
            if weights:
                raise OrgatkError("--weights is for --network inception-v3 alone.")
            network = pytorch_fid_network()
        else:
            network = create_pretrained(INCEPTION, weights, num_classes=0)
        self.network = on_device(network.eval(), device)

    @torch.inference_mode()
    def __call__(self, pictures: list[np.ndarray]) -> np.ndarray:
        """(pictures, 2048), from images of any size and depth."""
        batch = torch.cat([self._prepared(picture) for picture in pictures])
        return self.network(2 * batch - 1).flatten(1).cpu().numpy()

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

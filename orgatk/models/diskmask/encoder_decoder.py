"""The U-Net that EncoNet and DecoNet both are."""

from pathlib import Path

import torch
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoder
from segmentation_models_pytorch.encoders import get_encoder
from torch import Tensor, nn
from torch.nn import functional

from orgatk.models.pretrained import create_pretrained, freeze_depthwise

DEPTH = 4
"""The encoder ends at a stride of 16. Each decoder block halves that, and so does the head."""


class EncoderDecoder(nn.Module):
    """The input's first `channels` are the picture's, and `extras` more follow them."""

    def __init__(
        self, backbone: str, channels: int, extras: int, widths: tuple[int, ...], outputs: int
    ) -> None:
        super().__init__()
        self.name, self.channels = backbone, channels
        self.encoder = get_encoder(f"tu-{backbone}", channels + extras, DEPTH, weights=None)
        freeze_depthwise(self.encoder)
        skips = list(self.encoder.out_channels)
        # A ConvNeXt has no features at a stride of 2, and edges need them.
        self.fine = None
        if len(widths) == DEPTH - 1 and not skips[1]:
            skips[1] = widths[-1]
            convolution = nn.Conv2d(channels + extras, widths[-1], 4, stride=2, padding=1)
            self.fine = nn.Sequential(convolution, nn.ReLU(inplace=True))
        self.decoder = UnetDecoder(skips[DEPTH - 1 - len(widths) :], widths, len(widths))
        self.head = nn.Conv2d(widths[-1], 4 * outputs, 3, padding=1)

    @torch.no_grad()
    def load_imagenet(self, weights: Path | None) -> None:
        trunk = create_pretrained(self.name, weights, in_chans=self.channels, features_only=True)
        pretrained = trunk.state_dict()
        for name, own in self.encoder.model.state_dict().items():
            own[tuple(map(slice, pretrained[name].shape))] = pretrained[name]

    def forward(self, inputs: Tensor) -> Tensor:
        stages = self.encoder(inputs)
        if self.fine:
            stages[1] = self.fine(inputs)
        hidden = self.decoder(stages[DEPTH - 1 - len(self.decoder.blocks) :])
        return functional.pixel_shuffle(self.head(hidden), 2).float()

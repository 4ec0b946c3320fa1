"""Networks that draw masks over an RoI, and say something about it as a whole.

The segmentation branch and the unmixing branch are each one of these.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from orgatk.models.device import full_precision, in_few_shapes
from orgatk.models.pooling import Pooler
from orgatk.presets import MaskRCNNConfig

ROIS_AT_ONCE = 32


@dataclass(frozen=True)
class Poolers:
    features: Pooler
    pixels: Pooler


class MaskHead(nn.Module, ABC):
    """Gives (n, masks, size, size) logits and (n, values). `hint` is (n, hints, size, size)."""

    size: int

    def forward(self, pool: Poolers, *rois: Tensor) -> Sequence[Tensor]:
        if self.training:
            return self.draw(pool, *rois)
        return in_few_shapes(partial(self.draw, pool), rois, ROIS_AT_ONCE)

    @abstractmethod
    def draw(
        self, pool: Poolers, windows: Tensor, images: Tensor, hint: Tensor | None = None
    ) -> tuple[Tensor, Tensor]: ...


def mask_head(
    config: MaskRCNNConfig, channels: int, hints: int, masks: int, values: int
) -> MaskHead:
    if config.mask_head == "unet":
        return UNetHead(config, channels + hints, masks, values)
    return ConvolutionalHead(config, hints, masks, values)


class ConvolutionalHead(MaskHead):
    """Mask R-CNN's own: four convolutions at 14 x 14, and a deconvolution."""

    size = 28

    def __init__(self, config: MaskRCNNConfig, hints: int, masks: int, values: int) -> None:
        super().__init__()
        width, self.samples = config.pyramid_channels, config.samples_per_bin
        self.tower = nn.Sequential()
        for inputs in (width + hints, width, width, width):
            self.tower.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()])
        self.masks = nn.Sequential(
            nn.ConvTranspose2d(width, width, 2, stride=2), nn.ReLU(), nn.Conv2d(width, masks, 1)
        )
        self.values = nn.Sequential(nn.AvgPool2d(2), nn.Flatten())
        if values:
            self.values.extend(
                [nn.Linear(width * 7**2, width), nn.ReLU(), nn.Linear(width, values)]
            )
        self.value_count = values

    def draw(
        self, pool: Poolers, windows: Tensor, images: Tensor, hint: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        pooled = pool.features(windows, images, self.size // 2, self.samples)
        if hint is not None:
            pooled = torch.cat([pooled, functional.avg_pool2d(hint, 2)], 1)
        hidden = self.tower(pooled)
        return self.masks(hidden).float(), self.values(hidden)[:, : self.value_count].float()


class UNetHead(MaskHead):
    """A small U-Net on the image's own pixels, which places edges finer than features can."""

    size = 32

    def __init__(self, config: MaskRCNNConfig, inputs: int, masks: int, values: int) -> None:
        super().__init__()
        self.down32 = _block(inputs, 16)
        self.down16 = _block(16, 32, stride=2)
        self.features = _block(config.pyramid_channels, 32, kernel=1)
        self.down8 = nn.Sequential(_block(32, 48, stride=2), _block(48, 48))
        self.down4 = _block(48, 64, stride=2)
        self.whole = nn.Sequential(nn.Flatten(), nn.Linear(64 * 4**2, 128), nn.ReLU())
        self.spread = nn.Linear(128, 64 * 4**2)
        self.up4 = _block(64, 48)
        self.up8 = _block(48, 32)
        self.up16 = nn.Sequential(_block(32, 32), _block(32, 16, kernel=1))
        self.up32 = _block(16, 16)
        self.masks = nn.Conv2d(16, masks, 1)
        self.values = nn.Sequential(nn.Linear(128 + 2, 128), nn.ReLU(), nn.Linear(128, values))

    def draw(
        self, pool: Poolers, windows: Tensor, images: Tensor, hint: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        pixels = pool.pixels(windows, images, self.size)
        if hint is not None:
            pixels = torch.cat([pixels, hint], 1)
        at32 = self.down32(pixels).contiguous(memory_format=torch.channels_last)
        at16 = self.down16(at32) + self.features(pool.features(windows, images, self.size // 2))
        at8 = self.down8(at16)
        at4 = self.down4(at8)
        whole = self.whole(at4)
        hidden = self.up4(at4 + self.spread(whole).view_as(at4))
        for layer, skip in (self.up8, at8), (self.up16, at16), (self.up32, at32):
            hidden = layer(skip + functional.interpolate(hidden, scale_factor=2))
        log_sides = ((windows[:, 2:] - windows[:, :2]) / self.size).log()
        with full_precision(whole):  # bf16 would round scores that are later ranked.
            values = self.values(torch.cat([whole.float(), log_sides], 1))
        return self.masks(hidden).float(), values


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )

"""pix2pixHD's global generator and multi-scale discriminators (Wang et al., CVPR 2018)."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from orgatk.presets import GeneratorConfig

NORMS: dict[str, Callable[[int], nn.Module]] = {
    "instance": nn.InstanceNorm2d,
    "batch": nn.BatchNorm2d,
}
NOISE = 0.1
MAX_SHADING = 8.0
"""The tanh's reach, in units of the contrast inside objects."""


class Generator(nn.Module):
    """Sketches to shading. The layers of a sketch are drawn apart, and add as shading does."""

    def __init__(self, config: GeneratorConfig, classes: int, channels: int) -> None:
        super().__init__()
        self.config = config
        norm, kernel = NORMS[config.norm], config.outer_kernel
        widths = [
            min(config.channels << level, config.max_channels)
            for level in range(config.downsamplings + 1)
        ]
        steps = list(itertools.pairwise(widths))

        def stage(convolution: nn.Module, width: int) -> nn.Module:
            return nn.Sequential(convolution, norm(width), nn.ReLU(inplace=True))

        self.first = stage(_same_size(classes, widths[0], kernel), widths[0])
        self.down = nn.ModuleList(stage(nn.Conv2d(a, b, 3, 2, 1), b) for a, b in steps)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                stage(_same_size(widths[-1], widths[-1], 3), widths[-1]),
                _same_size(widths[-1], widths[-1], 3),
                norm(widths[-1]),
            )
            for _ in range(config.residual_blocks)
        )
        self.up = nn.ModuleList(
            nn.Sequential(
                stage(_same_size(b, a, 3), a), nn.Upsample(scale_factor=2, mode="bilinear")
            )
            if config.skips
            else stage(nn.ConvTranspose2d(b, a, 3, 2, 1, output_padding=1), a)
            for a, b in steps[::-1]
        )
        self.noise_gains = nn.ParameterList(
            NOISE * torch.randn(width, 1, 1) for width in widths[:-1] if config.noise
        )
        self.last = _same_size(widths[0], channels, kernel)

    def forward(self, layers: Tensor, random: torch.Generator | None = None) -> Tensor:
        """(n, classes, height, width), of any size, to (n, channels, height, width)."""
        height, width = layers.shape[2:]
        multiple = 2**self.config.downsamplings
        padding = [max(-side % multiple, 2 * multiple - side) for side in (width, height)]
        hidden = functional.pad(layers, (0, padding[0], 0, padding[1]))
        hidden, skipped = self.first(hidden.contiguous(memory_format=torch.channels_last)), []
        for depth, down in enumerate(self.down):
            hidden = self._with_noise(hidden, depth, random)
            skipped.append(hidden)
            hidden = down(hidden)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        for up in self.up:
            hidden = up(hidden) + skipped.pop() if self.config.skips else up(hidden)
        shading = self.last(hidden)[..., :height, :width].float()
        return MAX_SHADING * torch.tanh(shading / MAX_SHADING)

    def _with_noise(self, hidden: Tensor, depth: int, random: torch.Generator | None) -> Tensor:
        if not self.config.noise:
            return hidden
        noise = torch.empty_like(hidden[:, :1]).normal_(generator=random)
        # An outer product, since broadcasting over a few channels that come last is slow.
        rows, gains = hidden.permute(0, 2, 3, 1), self.noise_gains[depth].view(1, -1)
        noisy = torch.addmm(rows.flatten(0, 2), noise.reshape(-1, 1), gains.to(hidden.dtype))
        return noisy.view_as(rows).permute(0, 3, 1, 2)


class Discriminators(nn.Module):
    """One 70 px PatchGAN for each of full, half and quarter size."""

    def __init__(self, count: int, inputs: int, width: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(_patch_discriminator(inputs, width) for _ in range(count))

    def forward(self, pair: Tensor) -> list[list[Tensor]]:
        """Every layer's output at each scale. The last layer's is the verdict."""
        outputs = []
        for scale in self.scales:
            hidden, layers = pair, []
            for layer in scale.children():
                hidden = layer(hidden)
                layers.append(hidden.float())
            outputs.append(layers)
            pair = functional.avg_pool2d(pair, 3, 2, 1, count_include_pad=False)
        return outputs


def _patch_discriminator(inputs: int, width: int) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Sequential(nn.Conv2d(inputs, width, 4, 2, 2), nn.LeakyReLU(0.2))]
    for stride in (2, 2, 1):
        convolution = nn.Conv2d(width, 2 * width, 4, stride, 2)
        width *= 2
        # With a group for each channel this is instance normalisation, but stays channels-last.
        norm = nn.GroupNorm(width, width, affine=False)
        layers.append(nn.Sequential(convolution, norm, nn.LeakyReLU(0.2)))
    return nn.Sequential(*layers, nn.Conv2d(width, 1, 4, 1, 2))


def _same_size(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")

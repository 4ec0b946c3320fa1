"""An ImageNet trunk under a feature pyramid."""

from pathlib import Path
from typing import Any, cast

import timm
from timm.layers import freeze_batch_norm_2d
from torch import Tensor, nn
from torch.nn import functional

from orgatk.models.pretrained import INPUT_GAIN, create_pretrained, freeze_depthwise
from orgatk.presets import MaskRCNNConfig


class Trunk(nn.Module):
    def __init__(self, config: MaskRCNNConfig, channels: int) -> None:
        super().__init__()
        self.name = config.backbone
        self.options: dict[str, Any] = {"in_chans": channels, "features_only": True}
        # A trunk's last stage is at stride 32, whichever stride its first is at.
        self.options["out_indices"] = [stride.bit_length() - 7 for stride in config.strides]
        self.stages = cast(timm.models.FeatureListNet, timm.create_model(self.name, **self.options))
        self.widths: list[int] = self.stages.feature_info.channels()
        if config.frozen_norm:
            freeze_batch_norm_2d(self.stages)
        freeze_depthwise(self.stages)
        for name in config.frozen_layers:
            self.stages[name].requires_grad_(False)

    def load_imagenet(self, weights: Path | None) -> None:
        pretrained = create_pretrained(self.name, weights, **self.options)
        self.stages.load_state_dict(pretrained.state_dict())

    def forward(self, shading: Tensor) -> list[Tensor]:
        return self.stages(shading * INPUT_GAIN)


class Pyramid(nn.Module):
    def __init__(self, config: MaskRCNNConfig, widths: list[int]) -> None:
        super().__init__()
        channels = config.pyramid_channels
        self.strides = config.strides
        self.anchor_strides = [stride for stride, _ in config.anchors]
        self.laterals = nn.ModuleList(nn.Conv2d(width, channels, 1) for width in widths)
        # A level with no anchors is read only by the RoI heads, which smooth it themselves.
        self.outputs = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=1)
            if stride in self.anchor_strides
            else nn.Identity()
            for stride in self.strides
        )

    def forward(self, stages: list[Tensor]) -> dict[int, Tensor]:
        """Maps by their stride."""
        levels = {}
        above = None
        for index in reversed(range(len(stages))):
            level = self.laterals[index](stages[index])
            if above is not None:
                level = level + functional.interpolate(above, scale_factor=2)
            levels[self.strides[index]] = self.outputs[index](level)
            above = level
        top = self.strides[-1]
        if 2 * top in self.anchor_strides:
            levels[2 * top] = levels[top][..., ::2, ::2]
        return levels

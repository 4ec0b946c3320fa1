"""The detection branch: a category and a better box for each RoI."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from orgatk.models.device import in_few_shapes
from orgatk.models.maskrcnn import boxes as box_ops
from orgatk.models.pooling import Pooler
from orgatk.models.soft_masks import grown
from orgatk.presets import MaskRCNNConfig

POOLED_SIZE = 7
BOXES_AT_ONCE = 256
OFFSET_SCALE = 0.1


class BoxHead(nn.Module):
    def __init__(self, config: MaskRCNNConfig, classes: int) -> None:
        super().__init__()
        self.config = config
        self.layers = nn.Sequential(
            nn.Linear(config.pyramid_channels * POOLED_SIZE**2, config.box_width),
            nn.ReLU(),
            nn.Linear(config.box_width, config.box_width),
            nn.ReLU(),
            nn.Linear(config.box_width, 4 + classes),
        )

    def forward(self, pool: Pooler, boxes: Tensor, images: Tensor) -> Sequence[Tensor]:
        """Logits, as (n, classes), and box offsets."""
        if self.training:
            return self._judge(pool, boxes, images)
        return in_few_shapes(partial(self._judge, pool), (boxes, images), BOXES_AT_ONCE)

    def _judge(self, pool: Pooler, boxes: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
        windows = grown(boxes, self.config.mask_margin)
        pooled = pool(windows, images, POOLED_SIZE, self.config.samples_per_bin)
        rows = pooled.permute(0, 2, 3, 1).flatten(1)
        output = self.layers(functional.dropout(rows, self.config.dropout, self.training)).float()
        return output[:, 4:], OFFSET_SCALE * output[:, :4]

    def class_loss(
        self, logits: Tensor, positive: Tensor, classes: Tensor, weights: Tensor, heaviest: Tensor
    ) -> Tensor:
        """`classes` count for the `positive` RoIs. `heaviest` is the top weight of any image."""
        own = classes[:, None] == torch.arange(logits.shape[1], device=logits.device)
        errors = sigmoid_focal_loss(
            logits,
            (own & positive[:, None]).float(),
            self.config.focal_alpha,
            self.config.focal_gamma,
        )
        return (errors.sum(1) * weights).sum() / (weights * positive).sum().clamp(min=8 * heaviest)

    @staticmethod
    def box_loss(offsets: Tensor, boxes: Tensor, truths: Tensor, weights: Tensor) -> Tensor:
        return 2 * box_ops.box_loss(
            offsets, box_ops.encode_deltas(truths, boxes), weights, beta=0.03
        )

"""The region proposal network."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torchvision.ops import batched_nms, sigmoid_focal_loss

from orgatk.models.device import sent
from orgatk.models.maskrcnn import boxes as box_ops
from orgatk.presets import MaskRCNNConfig

NMS_IOU = 0.7
CANDIDATES_PER_PROPOSAL = 3
PRIOR = 0.01


@dataclass(frozen=True)
class AnchorScores:
    anchors: Tensor
    """(anchors, 4)."""
    logits: Tensor
    """(images, anchors)."""
    offsets: Tensor
    """(images, anchors, 4)."""


class ProposalNetwork(nn.Module):
    def __init__(self, config: MaskRCNNConfig) -> None:
        super().__init__()
        self.config = config
        channels = config.pyramid_channels
        self.shapes = {
            stride: [
                (side / math.sqrt(ratio), side * math.sqrt(ratio))
                for side in anchor_sides
                for ratio in config.anchor_ratios
            ]
            for stride, anchor_sides in config.anchors
        }
        self.tower = nn.Sequential(nn.Conv2d(channels, channels, 3, padding=1), nn.ReLU())
        self.output = nn.Conv2d(channels, 5 * max(map(len, self.shapes.values())), 1)
        nn.init.normal_(self.output.weight, std=0.01)
        assert self.output.bias is not None
        nn.init.zeros_(self.output.bias)
        self.output.bias.data[::5] = math.log(PRIOR / (1 - PRIOR))

    def forward(self, features: dict[int, Tensor]) -> AnchorScores:
        anchors, outputs = [], []
        for stride, shapes in self.shapes.items():
            output = self.output(self.tower(features[stride]))[:, : 5 * len(shapes)]
            outputs.append(output.permute(0, 2, 3, 1).reshape(len(output), -1, 5))
            rows, columns = (torch.arange(n, device=output.device) for n in output.shape[2:])
            centres = stride * (torch.cartesian_prod(rows, columns).flip(1)[:, None] + 0.5)
            halves = sent(shapes, centres) / 2
            anchors.append(torch.cat([centres - halves, centres + halves], 2).flatten(0, 1))
        joined = torch.cat(outputs, 1).float()
        return AnchorScores(torch.cat(anchors), joined[..., 0], joined[..., 1:])

    @torch.no_grad()
    def propose(
        self, scores: AnchorScores, size: tuple[int, int], min_objectness: float = 0
    ) -> tuple[Tensor, Tensor]:
        """(images, n, 4) boxes, and which are proposed. Their number grows with an image's area."""
        most = math.ceil(self.config.proposals * max(size[0] * size[1] / 256**2, 1))
        logits, best = scores.logits.topk(min(CANDIDATES_PER_PROPOSAL * most, len(scores.anchors)))
        offsets = scores.offsets.take_along_dim(best[..., None], 1)
        boxes = box_ops.clipped(box_ops.decode_deltas(scores.anchors[best], offsets), size)
        image, rank = (logits.sigmoid() >= min_objectness).nonzero().unbind(1)
        kept = batched_nms(boxes[image, rank], logits[image, rank], image, NMS_IOU)
        proposed = torch.zeros_like(best).index_put_((image[kept], rank[kept]), best.new_ones(()))
        return boxes, proposed.bool() & (proposed.cumsum(1) <= most)

    def losses(
        self, scores: AnchorScores, truths: Tensor, ignored: Tensor, weights: Tensor
    ) -> dict[str, Tensor]:
        """A focal loss over every anchor, which meets more hard negatives than a sample would."""
        positive, negative, match = self._assign(scores.anchors, truths, ignored)
        errors = sigmoid_focal_loss(scores.logits, positive.float(), alpha=0.5)
        total = (errors * weights[:, None] * (positive | negative)).sum()
        image, anchor = positive.nonzero().unbind(1)
        objects = weights[image].sum().clamp(min=4 * weights.max())
        targets = box_ops.encode_deltas(truths[image, match[image, anchor]], scores.anchors[anchor])
        offsets = scores.offsets[image, anchor]
        return {
            "rpn_class": self.config.objectness_weight * total / objects,
            "rpn_box": box_ops.box_loss(offsets, targets, weights[image], 0.1),
        }

    def _assign(
        self, anchors: Tensor, truths: Tensor, ignored: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For each image: which anchors are objects, which are background, and their truths."""
        iou = box_ops.ious(truths, anchors)
        low, high = self.config.anchor_ious
        # However small or thin an object is, its nearest anchors learn it.
        nearest = (iou >= 0.95 * iou.amax(2, keepdim=True)) & (iou > 0)
        best, match = (iou + nearest).max(1)
        negative = (best < low) & ~box_ops.on_ignored(anchors, ignored)
        return best >= high, negative, match

"""The region proposal network."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torchvision.ops import box_iou, nms, sigmoid_focal_loss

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
            halves = centres.new_tensor(shapes) / 2
            anchors.append(torch.cat([centres - halves, centres + halves], 2).flatten(0, 1))
        joined = torch.cat(outputs, 1).float()
        return AnchorScores(torch.cat(anchors), joined[..., 0], joined[..., 1:])

    @torch.no_grad()
    def propose(
        self, scores: AnchorScores, size: tuple[int, int], min_objectness: float = 0
    ) -> list[Tensor]:
        """The likeliest boxes of each image. Their number grows with its area."""
        most = math.ceil(self.config.proposals * max(size[0] * size[1] / 256**2, 1))
        top = scores.logits.topk(min(CANDIDATES_PER_PROPOSAL * most, len(scores.anchors)))
        proposals = []
        for offsets, logits, indices in zip(scores.offsets, top.values, top.indices, strict=True):
            likely = logits.sigmoid() >= min_objectness
            boxes = box_ops.moved(scores.anchors[indices[likely]], offsets[indices[likely]])
            boxes = box_ops.clipped(boxes, size)
            proposals.append(boxes[nms(boxes, logits[likely], NMS_IOU)[:most]])
        return proposals

    def losses(
        self, scores: AnchorScores, truths: list[Tensor], ignored: list[Tensor], weights: Tensor
    ) -> dict[str, Tensor]:
        """A focal loss over every anchor, which meets more hard negatives than a sample would."""
        assigned = [
            self._assign(scores.anchors, *pair) for pair in zip(truths, ignored, strict=True)
        ]
        positive, negative = (torch.stack([each[part] for each in assigned]) for part in (0, 1))
        targets = torch.cat([each[2] for each in assigned])
        weights = weights[:, None].expand_as(positive)
        errors = sigmoid_focal_loss(scores.logits, positive.float(), alpha=0.5)
        total = (errors * weights * (positive | negative)).sum()
        objects = weights[positive].sum().clamp(min=4 * weights.max())
        return {
            "rpn_class": self.config.objectness_weight * total / objects,
            "rpn_box": box_ops.box_loss(scores.offsets[positive], targets, weights[positive], 0.1),
        }

    def _assign(
        self, anchors: Tensor, truths: Tensor, ignored: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Which anchors are objects, which are background, and the objects' offsets."""
        iou = box_iou(anchors, truths)
        best, match = box_ops.best_matches(iou)
        low, high = self.config.anchor_ious
        positive = best >= high
        # However small or thin an object is, its nearest anchors learn it.
        nearest, truth = ((iou >= 0.95 * iou.amax(0)) & (iou > 0)).nonzero().unbind(1)
        positive[nearest], match[nearest] = True, truth
        negative = (best < low) & ~positive & ~box_ops.on_ignored(anchors, ignored)
        return positive, negative, box_ops.offsets_to(truths[match[positive]], anchors[positive])

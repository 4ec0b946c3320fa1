"""The region proposal network."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torchvision.ops import sigmoid_focal_loss

from orgatk.models.capacity import Capacity
from orgatk.models.device import constant
from orgatk.models.maskrcnn import boxes as box_ops
from orgatk.models.maskrcnn.nms import exact_nms, matrix_nms
from orgatk.models.maskrcnn.targets import Targets
from orgatk.models.soft_masks import sides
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
            stride: tuple(
                (side / math.sqrt(ratio), side * math.sqrt(ratio))
                for side in anchor_sides
                for ratio in config.anchor_ratios
            )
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
            halves = constant(shapes, centres.device, centres.dtype) / 2
            anchors.append(torch.cat([centres - halves, centres + halves], 2).flatten(0, 1))
        joined = torch.cat(outputs, 1).float()
        return AnchorScores(torch.cat(anchors), joined[..., 0], joined[..., 1:])

    def propose(
        self, scores: AnchorScores, size: tuple[int, int], shortest: Tensor, capacity: Capacity
    ) -> tuple[Tensor, Tensor]:
        """(images, n, 4) boxes, and which are proposed, for inference."""
        boxes, logits = self._candidates(scores, size)
        likely = logits.sigmoid() >= self.config.min_objectness
        count = capacity.size("candidates", likely.sum(1).max(), likely.shape[1])
        boxes, logits, likely = boxes[:, :count], logits[:, :count], likely[:, :count]
        likely = likely & (sides(boxes).amax(2) >= shortest[:, None])
        kept = exact_nms(boxes, logits, likely, NMS_IOU, capacity, "proposal rounds")
        return boxes, kept & (kept.cumsum(1) <= self._most(size))

    def propose_all(self, scores: AnchorScores, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
        """As `propose`, however unlikely they are, for training."""
        boxes, logits = self._candidates(scores, size)
        kept, _ = matrix_nms(boxes, torch.ones_like(logits, dtype=torch.bool), NMS_IOU)
        return boxes, kept & (kept.cumsum(1) <= self._most(size))

    def losses(self, scores: AnchorScores, targets: Targets) -> dict[str, Tensor]:
        """A focal loss over every anchor, which meets more hard negatives than a sample would."""
        positive, negative, match = self._assign(scores.anchors, targets.boxes, targets.ignored)
        weights = targets.weights[:, None]
        errors = sigmoid_focal_loss(scores.logits, positive.float(), alpha=0.5)
        total = (errors * weights * (positive | negative)).sum()
        objects = (weights * positive).sum().clamp(min=4 * weights.max())
        aims = box_ops.picked(targets.boxes, match).where(positive[..., None], scores.anchors)
        deltas = box_ops.encode_deltas(aims, scores.anchors)
        return {
            "rpn_class": self.config.objectness_weight * total / objects,
            "rpn_box": box_ops.box_loss(scores.offsets, deltas, weights * positive, 0.1),
        }

    def _most(self, size: tuple[int, int]) -> int:
        """The proposals for an image grow with its area."""
        return math.ceil(self.config.proposals * max(size[0] * size[1] / 256**2, 1))

    @torch.no_grad()
    def _candidates(self, scores: AnchorScores, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
        """Each image's best boxes and their logits, best first."""
        count = min(CANDIDATES_PER_PROPOSAL * self._most(size), len(scores.anchors))
        logits, best = scores.logits.topk(count)
        boxes = box_ops.decode_deltas(scores.anchors[best], box_ops.picked(scores.offsets, best))
        return box_ops.clipped(boxes, size), logits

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

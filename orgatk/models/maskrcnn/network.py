"""Mask R-CNN, put together behind the segmenter interface."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from orgatk.models.capacity import Capacity
from orgatk.models.card import Card
from orgatk.models.maskrcnn import boxes as box_ops
from orgatk.models.maskrcnn.backbone import Pyramid, Trunk
from orgatk.models.maskrcnn.box_head import BoxHead
from orgatk.models.maskrcnn.losses import losses_of
from orgatk.models.maskrcnn.mask_heads import Poolers, mask_head
from orgatk.models.maskrcnn.nms import exact_nms
from orgatk.models.maskrcnn.proposals import AnchorScores, ProposalNetwork
from orgatk.models.maskrcnn.targets import Targets
from orgatk.models.maskrcnn.unmixing import UnmixingBranch
from orgatk.models.pooling import Pooler, pixel_pooler
from orgatk.models.segmenter import Batch, Decomposition, Detections, Segmenter
from orgatk.models.soft_masks import SoftMasks, grown, sides, soft_iou
from orgatk.presets import MaskRCNNConfig

CHILD_REFINEMENTS = 2
PROPOSAL_SLACK, BOX_SLACK = 0.7, 0.9
"""How short each may be, beside the mask that it leads to."""
# The existence from which a child keeps its full score. It is low because an object between two
# slots' homes shares its existence between them.
SURE_IF_MERGED, SURE_IF_COMPANY = 0.2, 0.5


@dataclass(frozen=True)
class Features:
    pool: Poolers
    anchor_scores: AnchorScores


class MaskRCNN(Segmenter):
    architecture = "maskrcnn"
    config_type = MaskRCNNConfig
    config: MaskRCNNConfig

    def __init__(self, config: MaskRCNNConfig, card: Card) -> None:
        super().__init__(config, card)
        channels = card.preprocessing.channels
        self.backbone = Trunk(config, channels)
        self.pyramid = Pyramid(config, self.backbone.widths)
        self.proposer = ProposalNetwork(config)
        self.box_head = BoxHead(config, len(card.categories))
        self.mask_head = mask_head(
            config, channels, hints=0, masks=1, values=int(config.score_masks)
        )
        self.unmixer = UnmixingBranch(config, channels)
        if config.he_init:
            self._he_init()

    def slow_parameters(self) -> Iterator[nn.Parameter]:
        return self.backbone.parameters()

    def load_imagenet(self, weights: Path | None) -> None:
        self.backbone.load_imagenet(weights)

    def widened(self, config: MaskRCNNConfig, card: Card) -> "MaskRCNN":
        """From a model of grey images and one category, one that gives the same for any."""
        model, weights = MaskRCNN(config, card), self.state_dict()
        channels, classes = card.preprocessing.channels, len(card.categories)
        for name, wanted in model.state_dict().items():
            own = weights[name]
            if own.shape != wanted.shape and own.ndim == 4:  # The picture is a layer's first input.
                colours = own[:, :1].expand(-1, channels, -1, -1) / channels
                weights[name] = torch.cat([colours, own[:, 1:]], 1)
            elif own.shape != wanted.shape:  # A box's four offsets, and then each class.
                weights[name] = torch.cat([own[:4], *[own[4:]] * classes])
        model.load_state_dict(weights)
        return model

    def encode(self, shading: Tensor) -> Features:
        levels = self.pyramid(self.backbone(shading))
        pooled = {stride: levels[stride] for stride in self.config.strides}
        pixels = pixel_pooler(shading, self.mask_head.size)
        pool = Poolers(Pooler.of(pooled, self.config.finest_roi_side), pixels)
        return Features(pool, self.proposer(levels))

    def padded(self, batch: Batch) -> Targets:
        return Targets.of(batch)

    def forward(self, batch: Targets) -> dict[str, Tensor]:
        return losses_of(self, batch)

    def detect(
        self, features: Features, size: tuple[int, int], min_score: float, shortest: Tensor
    ) -> Detections:
        found, real = self.capacities(self._detect, features, size, min_score, shortest)
        return found[real]

    def decompose(
        self, features: Features, size: tuple[int, int], masks: SoftMasks, min_score: float
    ) -> Decomposition:
        count = len(masks)
        rows = torch.arange(self.capacities.padding(count), device=self.device)
        padded, real = masks[rows.clamp(max=count - 1)], rows < count
        result, kept = self.capacities(
            self._decompose, features.pool, size, padded, real, min_score
        )
        return Decomposition(result.merged[:count], result.children[kept], result.parents[kept])

    def _detect(
        self,
        capacity: Capacity,
        features: Features,
        size: tuple[int, int],
        min_score: float,
        shortest: Tensor,
    ) -> tuple[Detections, Tensor]:
        """Detections, and which of them are real."""
        proposals, proposed = self.proposer.propose(
            features.anchor_scores, size, PROPOSAL_SLACK * shortest, capacity
        )
        count, width = proposed.shape
        places, real = capacity.rows("proposals", proposed.flatten())
        boxes, images = proposals.flatten(0, 1)[places], places // max(width, 1)
        logits, offsets = self.box_head(features.pool.features, boxes, images)
        scores, classes = logits.sigmoid().max(1)
        boxes = box_ops.clipped(box_ops.decode_deltas(boxes, offsets), size)

        likely = (
            real & (scores >= min_score) & (sides(boxes).amax(1) >= BOX_SLACK * shortest[images])
        )
        own = likely & (images == torch.arange(count, device=images.device)[:, None])
        rows, real = capacity.rows("boxes", own)
        kept = exact_nms(
            boxes[rows], scores[rows], real, self.config.box_nms_iou, capacity, "box rounds"
        )
        places, real = capacity.rows("masks", kept.flatten())
        rows = rows.flatten()[places]
        masks, quality = self._draw(features.pool, boxes[rows], images[rows])
        found = Detections(masks, scores[rows] * quality, classes[rows])
        return found, real & (found.scores >= min_score)

    def _decompose(
        self,
        capacity: Capacity,
        pool: Poolers,
        size: tuple[int, int],
        masks: SoftMasks,
        real: Tensor,
        min_score: float,
    ) -> tuple[Decomposition, Tensor]:
        """That of the `real` masks, and which of its children are real."""
        slots = self.unmixer(pool, masks)
        merged, existence = slots.merged.sigmoid(), slots.existence.sigmoid()
        split = (merged >= 0.5) | ((existence.sum(1) >= 1.5) & self.config.unmix_company)
        exists = (existence >= self.config.min_existence) & (split & real)[:, None]
        places, real = capacity.rows("children", exists.flatten())
        parents, slot = places // self.config.slots, places % self.config.slots
        images, scores = masks.images[parents], existence[parents, slot]
        children = SoftMasks(slots.windows[parents], slots.masks[parents, slot].sigmoid(), images)
        boxes = children.boxes()
        for _ in range(CHILD_REFINEMENTS):
            logits, offsets = self.box_head(pool.features, boxes, images)
            boxes = box_ops.clipped(box_ops.decode_deltas(boxes, offsets), size)
        likelihood, classes = logits.sigmoid().max(1)
        if self.config.redraw_children:
            sure = torch.where(merged[parents] >= 0.5, SURE_IF_MERGED, SURE_IF_COMPANY)
            scores = likelihood * (scores / sure).clamp(max=1)
            likely, real = capacity.rows("redrawn", real & (scores >= min_score))
            children, quality = self._draw(pool, boxes[likely], images[likely])
            scores, classes, parents = scores[likely] * quality, classes[likely], parents[likely]
        result = Decomposition(merged, Detections(children, scores, classes), parents)
        return result, real & (scores >= min_score)

    def _he_init(self) -> None:
        """For the pyramid, and for each new layer that a ReLU follows."""
        for layer in self.pyramid.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        for head in self.proposer, self.box_head, self.mask_head, self.unmixer:
            for layer, following in itertools.pairwise(head.modules()):
                if isinstance(following, nn.ReLU):
                    nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def _draw(self, pool: Poolers, boxes: Tensor, images: Tensor) -> tuple[SoftMasks, Tensor]:
        """The mask in each box, and the factor on its score."""
        windows = grown(boxes, self.config.mask_margin)
        logits, quality = self.mask_head(pool, windows, images)
        masks = SoftMasks(windows, logits[:, 0].sigmoid(), images)
        if not self.config.score_masks:
            return masks, boxes.new_ones(len(boxes))
        # A mask with a wide, unsure edge is seldom right, whatever the quality head expected.
        certainty = soft_iou(masks.grids, (masks.grids >= 0.5).float())
        weight = (sides(boxes).amax(1) / max(self.config.tiny_side, 1)).clamp(max=1)
        return masks, (quality[:, 0].sigmoid() * certainty**self.config.certainty_power) ** weight

"""Mask R-CNN, put together behind the segmenter interface."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import batched_nms

from orgatk.models.card import Card
from orgatk.models.maskrcnn import boxes as box_ops
from orgatk.models.maskrcnn.backbone import Pyramid, Trunk
from orgatk.models.maskrcnn.box_head import BoxHead
from orgatk.models.maskrcnn.mask_heads import Poolers, mask_head
from orgatk.models.maskrcnn.proposals import AnchorScores, ProposalNetwork
from orgatk.models.maskrcnn.unmixing import UnmixingBranch
from orgatk.models.pooling import Pooler, pixel_pooler
from orgatk.models.segmenter import Batch, Decomposition, Detections, Segmenter
from orgatk.models.soft_masks import SoftMasks, grown, hard_iou, sides, soft_iou
from orgatk.presets import MaskRCNNConfig

POSITIVE_IOU = 0.5
BOX_JITTER = 0.1
MASK_BOX_JITTER = 0.05
CERTAINTY_POWER = 2
CHILD_REFINEMENTS = 2
# The existence from which a child keeps its full score. It is low because an object between two
# slots' homes shares its existence between them.
SURE_IF_MERGED, SURE_IF_COMPANY = 0.2, 0.5


class Features(NamedTuple):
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

    def widened(self, card: Card) -> "MaskRCNN":
        """From a model of grey images and one category, one that gives the same for any."""
        model, weights = MaskRCNN(self.config, card), self.state_dict()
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
        pool = Poolers(Pooler(pooled, self.config.finest_roi_side), pixels)
        return Features(pool, self.proposer(levels))

    def detect(self, features: Features, size: tuple[int, int], min_score: float) -> Detections:
        pool, anchor_scores = features
        boxes, images = _chosen(
            *self.proposer.propose(anchor_scores, size, self.config.min_objectness)
        )
        logits, offsets = self.box_head(pool.features, boxes, images)
        scores, classes = logits.sigmoid().max(1)
        likely = (scores >= min_score).nonzero()[:, 0]
        boxes = box_ops.clipped(box_ops.decode_deltas(boxes, offsets)[likely], size)
        scores, classes, images = scores[likely], classes[likely], images[likely]
        kept = batched_nms(boxes, scores, images, self.config.box_nms_iou)
        masks, quality = self._draw(pool, boxes[kept], images[kept])
        found = Detections(masks, scores[kept] * quality, classes[kept])
        return found[found.scores >= min_score]

    def decompose(
        self, features: Features, size: tuple[int, int], masks: SoftMasks, min_score: float
    ) -> Decomposition:
        pool = features.pool
        slots = self.unmixer(pool, masks)
        merged, existence = slots.merged.sigmoid(), slots.existence.sigmoid()
        split = (merged >= 0.5) | ((existence.sum(1) >= 1.5) & self.config.unmix_company)
        exists = existence >= self.config.min_existence
        parents, slot = (exists & split[:, None]).nonzero().unbind(1)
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
            likely = (scores >= min_score).nonzero()[:, 0]
            children, quality = self._draw(pool, boxes[likely], images[likely])
            scores, classes, parents = scores[likely] * quality, classes[likely], parents[likely]
        kept = scores >= min_score
        return Decomposition(merged, Detections(children, scores, classes)[kept], parents[kept])

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pool, anchor_scores = self.encode(batch.shading)
        count, _, height, width = batch.shading.shape
        true_boxes = batch.truths.boxes()
        truths = box_ops.by_image(true_boxes, batch.truths.images, count)
        ignored = box_ops.by_image(batch.ignored.boxes(), batch.ignored.images, count)
        losses = self.proposer.losses(anchor_scores, truths, ignored, batch.weights)

        proposals = self.proposer.propose(anchor_scores, (height, width))
        rois, images = self._sample_rois(*proposals, truths, ignored)
        iou = box_ops.ious(rois, true_boxes) * (images[:, None] == batch.truths.images)
        best, match = functional.pad(iou, (0, 1)).max(1)
        positive, weights = (best >= POSITIVE_IOU).nonzero()[:, 0], batch.weights[images]
        logits, offsets = self.box_head(pool.features, rois, images)
        rois, offsets, match = rois[positive], offsets[positive], match[positive]
        losses["class"] = self.box_head.class_loss(
            logits, positive, batch.classes[match], weights, batch.weights.max()
        )
        losses["box"] = self.box_head.box_loss(offsets, rois, true_boxes[match], weights[positive])

        # The mask head learns from boxes like those it will be given, and from nearly true ones.
        refined = box_ops.decode_deltas(rois, offsets.detach())
        fit = box_ops.ious(refined[:, None], true_boxes[match, None]).flatten()
        still_fits = (fit >= POSITIVE_IOU).nonzero()[:, 0]
        boxes = torch.cat([box_ops.jittered(true_boxes, MASK_BOX_JITTER), refined[still_fits]])
        match = torch.cat([torch.arange(len(true_boxes), device=match.device), match[still_fits]])
        chosen = _evenly(match, self.config.mask_rois * count)
        mask_losses, masks = self._mask_losses(pool, boxes[chosen], batch, match[chosen])
        return losses | mask_losses | self.unmixer.losses(pool, batch.truths, masks, batch.weights)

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
        return masks, (quality[:, 0].sigmoid() * certainty**CERTAINTY_POWER) ** weight

    def _sample_rois(
        self, proposals: Tensor, proposed: Tensor, truths: Tensor, ignored: Tensor
    ) -> tuple[Tensor, Tensor]:
        near_truths = box_ops.jittered(truths.repeat(1, 2, 1), BOX_JITTER)
        boxes = torch.cat([proposals, near_truths], 1)
        real = torch.cat([proposed, box_ops.areas(near_truths) > 0], 1)
        positive = real & (box_ops.ious(truths, boxes).amax(1) >= POSITIVE_IOU)
        objects = box_ops.random_subset(
            positive, int(self.config.rois * self.config.positive_share)
        )
        negative = real & ~positive & ~box_ops.on_ignored(boxes, ignored)
        room = self.config.rois - objects.sum(1, keepdim=True)
        return _chosen(boxes, objects | box_ops.random_subset(negative, room))

    def _mask_losses(
        self, pool: Poolers, boxes: Tensor, batch: Batch, match: Tensor
    ) -> tuple[dict[str, Tensor], SoftMasks]:
        truths, windows = batch.truths[match], grown(boxes, self.config.mask_margin)
        logits, quality = self.mask_head(pool, windows, truths.images)
        targets, grids = truths.seen_through(windows, self.mask_head.size), logits[:, 0].sigmoid()
        weights = batch.weights[truths.images]
        cross_entropy = functional.binary_cross_entropy_with_logits
        errors = cross_entropy(logits[:, 0], targets, reduction="none").mean((1, 2))
        losses = {"mask": self.config.mask_weight * box_ops.weighted_mean(errors, weights)}
        if self.config.score_masks:
            errors = cross_entropy(quality[:, 0], hard_iou(grids, targets), reduction="none")
            losses["quality"] = 2 * box_ops.weighted_mean(errors, weights)
        return losses, SoftMasks(windows, grids.detach(), truths.images)


def _chosen(boxes: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """From (images, n, 4) boxes, the wanted ones and the image of each."""
    images, ranks = wanted.nonzero().unbind(1)
    return boxes[images, ranks], images


def _evenly(objects: Tensor, most: int) -> Tensor:
    """A random choice of RoIs in which an object with few is as likely as one with many."""
    alike = (objects[:, None] == objects).sum(1)
    return (torch.rand(len(objects), device=objects.device) * alike).argsort()[:most]

"""Mask R-CNN's losses. Every head gets a fixed number of RoIs, and padding has no weight."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from orgatk.models.capacity import leading, weighted_mean
from orgatk.models.maskrcnn import boxes as box_ops
from orgatk.models.maskrcnn.mask_heads import Poolers
from orgatk.models.maskrcnn.targets import Targets
from orgatk.models.soft_masks import SoftMasks, grown, hard_iou
from orgatk.presets import MaskRCNNConfig

if TYPE_CHECKING:
    from orgatk.models.maskrcnn.network import MaskRCNN

POSITIVE_IOU = 0.5
BOX_JITTER = 0.1
MASK_BOX_JITTER = 0.05
ROIS_PER_TRUTH = 3
"""An object gives about this many mask RoIs, so a sparse batch needs no room for more."""


def losses_of(model: "MaskRCNN", targets: Targets) -> dict[str, Tensor]:
    config, features = model.config, model.encode(targets.shading)
    count, _, height, width = targets.shading.shape
    losses = model.proposer.losses(features.anchor_scores, targets)

    proposals = model.proposer.propose_all(features.anchor_scores, (height, width))
    rois, real = _sampled_rois(config, *proposals, targets)
    best, match = box_ops.ious(rois, targets.boxes).max(2)
    positive = (real & (best >= POSITIVE_IOU)).flatten()
    rois, match = rois.flatten(0, 1), targets.flat(match).flatten()
    images, true_boxes = targets.masks.images[match], targets.boxes.flatten(0, 1)
    weights = targets.weights[images] * real.flatten()
    logits, offsets = model.box_head(features.pool.features, rois, images)
    losses["class"] = model.box_head.class_loss(
        logits, positive, targets.classes.flatten()[match], weights, targets.weights.max()
    )
    aims = true_boxes[match].where(positive[:, None], rois)
    losses["box"] = model.box_head.box_loss(offsets, rois, aims, weights * positive)

    # The mask head learns from boxes like those it will be given, and from nearly true ones.
    refined = box_ops.decode_deltas(rois, offsets.detach())
    still_fits = box_ops.ious(refined[:, None], aims[:, None]).flatten() >= POSITIVE_IOU
    boxes = torch.cat([_near(true_boxes, MASK_BOX_JITTER), refined])
    match = torch.cat([torch.arange(len(true_boxes), device=match.device), match])
    usable = torch.cat([targets.real.flatten(), positive & still_fits])
    most = ROIS_PER_TRUTH * len(true_boxes)
    chosen, real = _evenly(match, usable, min(config.mask_rois * count, most))
    mask_losses, masks = _mask_losses(
        model, features.pool, boxes[chosen], targets, match[chosen], real
    )
    unmixing_losses = model.unmixer.losses(
        features.pool, targets, masks, real, min(config.unmixing_rois * count, most)
    )
    return losses | mask_losses | unmixing_losses


def _sampled_rois(
    config: MaskRCNNConfig, proposals: Tensor, proposed: Tensor, targets: Targets
) -> tuple[Tensor, Tensor]:
    """(images, rois, 4), and which are real."""
    boxes = torch.cat([proposals, _near(targets.boxes.repeat(1, 2, 1), BOX_JITTER)], 1)
    real = torch.cat([proposed, targets.real, targets.real], 1)
    positive = real & (box_ops.ious(targets.boxes, boxes).amax(1) >= POSITIVE_IOU)
    objects = box_ops.random_subset(positive, int(config.rois * config.positive_share))
    negative = real & ~positive & ~box_ops.on_ignored(boxes, targets.ignored)
    objects_first = torch.rand(real.shape, device=real.device) - objects.float()
    chosen, real = leading(objects | negative, config.rois, objects_first)
    return box_ops.picked(boxes, chosen), real


def _near(boxes: Tensor, spread: float) -> Tensor:
    """Even a blank truth gets a box with an area, so that its losses are numbers."""
    return box_ops.jittered(box_ops.at_least_a_pixel(boxes), spread)


def _evenly(objects: Tensor, usable: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """A random choice of RoIs in which an object with few is as likely as one with many."""
    rois = usable.float()
    alike = torch.zeros_like(rois).scatter_add(0, objects, rois)[objects]
    return leading(usable, count, torch.rand_like(alike) * alike)


def _mask_losses(
    model: "MaskRCNN", pool: Poolers, boxes: Tensor, targets: Targets, match: Tensor, real: Tensor
) -> tuple[dict[str, Tensor], SoftMasks]:
    config, truths = model.config, targets.masks[match]
    windows = grown(boxes, config.mask_margin)
    logits, quality = model.mask_head(pool, windows, truths.images)
    wanted, grids = truths.seen_through(windows, model.mask_head.size), logits[:, 0].sigmoid()
    weights = targets.weights[truths.images] * real
    cross_entropy = functional.binary_cross_entropy_with_logits
    errors = cross_entropy(logits[:, 0], wanted, reduction="none").mean((1, 2))
    losses = {"mask": config.mask_weight * weighted_mean(errors, weights)}
    if config.score_masks:
        errors = cross_entropy(quality[:, 0], hard_iou(grids, wanted), reduction="none")
        losses["quality"] = 2 * weighted_mean(errors, weights)
    return losses, SoftMasks(windows, grids.detach(), truths.images)

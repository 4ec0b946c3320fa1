"""Pseudo-label unmixing: the overlap judge and the decomposition branch (Eq. 5 to 9)."""

from dataclasses import dataclass

import scipy
import torch
from torch import Tensor, nn
from torch.nn import functional

from orgatk.models.device import sent
from orgatk.models.maskrcnn import boxes as box_ops
from orgatk.models.maskrcnn.mask_heads import Poolers, mask_head
from orgatk.models.soft_masks import SoftMasks, grown, hard_iou, soft_iou
from orgatk.presets import MaskRCNNConfig

HOME_RADIUS = 0.25
MOSTLY_INSIDE = 0.7
# Masks that share less of the smaller one than this merely touch.
MIN_OVERLAP = 0.02


@dataclass(frozen=True)
class Slots:
    windows: Tensor
    merged: Tensor
    """(n,): the judge's logit that a mask is several objects."""
    existence: Tensor
    """(n, slots) logits."""
    masks: Tensor
    """(n, slots, size, size) logits."""


class UnmixingBranch(nn.Module):
    position: Tensor
    """(2, size, size): each cell's x and y in its window, from -1 to 1."""
    homes: Tensor
    """(slots, 2): one slot's home is the middle of the window, and the others' are around it."""

    def __init__(self, config: MaskRCNNConfig, channels: int) -> None:
        super().__init__()
        self.config = config
        self.head = mask_head(
            config, channels, hints=3, masks=config.slots, values=1 + config.slots
        )
        self.log_variances = nn.Parameter(torch.zeros(3))
        steps = torch.linspace(-1, 1, self.head.size)
        position = torch.stack(torch.meshgrid(steps, steps, indexing="xy"))
        self.register_buffer("position", position, persistent=False)
        angles = 2 * torch.pi * torch.arange(config.slots) / max(config.slots - 1, 1)
        homes = HOME_RADIUS * torch.stack([angles.cos(), angles.sin()], 1)
        homes[0] = 0
        self.register_buffer("homes", homes, persistent=False)

    def windows(self, masks: SoftMasks) -> Tensor:
        return grown(masks.boxes(), self.config.mask_margin)

    def forward(self, pool: Poolers, masks: SoftMasks) -> Slots:
        windows = self.windows(masks)
        hint = (masks.seen_through(windows, self.head.size) >= 0.5).float()
        position = self.position.expand(len(masks), -1, -1, -1)
        hints = torch.cat([hint[:, None], position], 1)
        logits, values = self.head(pool, windows, masks.images, hints)
        return Slots(windows, values[:, 0], values[:, 1:], logits)

    def losses(
        self, pool: Poolers, truths: SoftMasks, predicted: SoftMasks, weights: Tensor
    ) -> dict[str, Tensor]:
        masks = self._examples(truths, predicted, self.config.unmixing_rois * len(weights))
        slots, weights = self(pool, masks), weights[masks.images]
        shown = masks.seen_through(slots.windows, self.head.size)
        members, present = self._members(masks.images, slots.windows, shown, truths)

        iou_single = hard_iou(shown[:, None], members).amax(1)
        merged = hard_iou(shown, members.amax(1)) > iou_single

        iou = soft_iou(slots.masks.sigmoid()[:, :, None], members[:, None])
        roi, slot, member = _hungarian(iou - self.config.slot_homing * self._away(members), present)
        filled = torch.zeros_like(slots.existence)
        filled[roi, slot] = 1

        cross_entropy = functional.binary_cross_entropy_with_logits
        judge = cross_entropy(slots.merged, merged.float(), reduction="none")
        count = cross_entropy(slots.existence, filled, reduction="none").mean(1)
        # IoU alone has almost no gradient while a slot is far from its mask.
        pixels = cross_entropy(slots.masks[roi, slot], members[roi, member], reduction="none")
        shape = 1 - iou[roi, slot, member] + pixels.mean((1, 2))
        terms = [(judge, weights), (count, weights), (shape, weights[roi])]
        losses = torch.stack([box_ops.weighted_mean(*term) for term in terms])
        balanced = losses * (-self.log_variances).exp() + self.log_variances
        return dict(
            zip(("judge", "count", "decomposition"), balanced * bool(len(masks)), strict=True)
        )

    def _away(self, members: Tensor) -> Tensor:
        """(n, slots, members): how far each member's centroid is from each slot's home.

        Matched by IoU alone, slots learn "the larger" and "the smaller", and fail on equal pairs.
        """
        moments = (members[:, :, None] * self.position).sum((3, 4))
        centroids = moments / members.sum((2, 3)).clamp(min=1)[..., None]
        return (self.homes[:, None] - centroids[:, None]).norm(dim=3)

    def _examples(self, truths: SoftMasks, predicted: SoftMasks, most: int) -> SoftMasks:
        """Unions of overlapping truths, single truths, and the mask head's own output.

        A trained model seldom merges its training objects, so the errors are made here.
        """
        size, boxes = self.head.size, truths.boxes()
        meet = (box_ops.shared_areas(boxes, boxes) > 0) & (truths.images[:, None] == truths.images)
        first, second = meet.triu(1).nonzero().unbind(1)
        view = truths[second].seen_through(truths.windows[first], truths.grids.shape[-1])
        overlap = (view * truths.grids[first]).amax((1, 2)) >= 0.5
        meet = torch.zeros_like(meet)
        meet[first, second] = overlap
        pairs = box_ops.random_subset(overlap, 2 * most // 3).nonzero()[:, 0]

        each = torch.eye(len(truths), dtype=torch.bool, device=boxes.device)
        groups = each[first[pairs]] | each[second[pairs]]
        neighbours = (meet | meet.T)[first[pairs]]
        groups |= neighbours & (torch.rand(neighbours.shape, device=boxes.device) < 0.25)
        singles = torch.randperm(len(truths), device=boxes.device)[: (most - len(pairs)) // 2]
        groups = torch.cat([groups, each[singles]])
        made = _unions(truths, boxes, groups, size)

        own = predicted[torch.randperm(len(predicted), device=boxes.device)[: most - len(made)]]
        return SoftMasks(
            torch.cat([made.windows, own.windows]),
            torch.cat([made.grids, own.grids]),
            torch.cat([made.images, own.images]),
        )

    def _members(
        self, images: Tensor, windows: Tensor, shown: Tensor, truths: SoftMasks
    ) -> tuple[Tensor, Tensor]:
        """The truths that lie mostly in each window and overlap its mask, most overlap first.

        As (n, slots, size, size) grids, and (n, slots) for which of those hold one.
        """
        size, slots = self.head.size, self.config.slots
        near = box_ops.shared_areas(windows, truths.windows) > 0
        roi, truth = (near & (images[:, None] == truths.images)).nonzero().unbind(1)
        views = truths[truth].seen_through(windows[roi], size)
        inside = SoftMasks(windows[roi], views, roi).areas() / truths.areas()[truth]
        shared = (views * shown[roi]).sum((1, 2))
        smaller = torch.minimum(views.sum((1, 2)), shown[roi].sum((1, 2)))
        belongs = (inside > MOSTLY_INSIDE) & (shared > MIN_OVERLAP * smaller)

        overlaps = shown.new_zeros(len(windows), len(truths) + slots)
        overlaps[roi, truth] = shared * belongs
        view_index = torch.full_like(overlaps, len(views), dtype=torch.long)
        view_index[roi, truth] = torch.where(
            belongs, torch.arange(len(views), device=roi.device), len(views)
        )
        top = overlaps.topk(slots)
        with_blank = functional.pad(views, (0, 0, 0, 0, 0, 1))
        return with_blank[view_index.gather(1, top.indices)], top.values > 0


def _unions(truths: SoftMasks, boxes: Tensor, groups: Tensor, size: int) -> SoftMasks:
    """One mask for each row of `groups`, which says which truths are in it."""
    group, truth = groups.nonzero().unbind(1)
    flip = sent([-1, -1, 1, 1], boxes)
    outermost = _max_by(group, boxes[truth] * flip, len(groups))
    windows = grown(outermost * flip, 1 / size)
    grids = _max_by(group, truths[truth].seen_through(windows[group], size), len(groups))
    return SoftMasks(windows, grids, _max_by(group, truths.images[truth], len(groups)))


def _max_by(group: Tensor, values: Tensor, groups: int) -> Tensor:
    index = group.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    blank = values.new_zeros(groups, *values.shape[1:])
    return blank.scatter_reduce(0, index, values, "amax", include_self=False)


def _hungarian(iou: Tensor, present: Tensor) -> tuple[Tensor, ...]:
    """The RoI, slot and member of each match, from (n, slots, members) IoUs."""
    matches = [
        (roi, slot, member)
        for roi, (table, count) in enumerate(
            zip(iou.detach().nan_to_num().cpu().numpy(), present.sum(1).tolist(), strict=True)
        )
        for slot, member in zip(
            *scipy.optimize.linear_sum_assignment(table[:, :count], maximize=True), strict=True
        )
    ]
    return sent(matches, iou, torch.long).view(-1, 3).unbind(1)

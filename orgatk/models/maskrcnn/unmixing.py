"""Pseudo-label unmixing: the overlap judge and the decomposition branch (Eq. 5 to 9)."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from orgatk.models.capacity import weighted_mean
from orgatk.models.device import constant
from orgatk.models.maskrcnn import examples
from orgatk.models.maskrcnn.mask_heads import Poolers, mask_head
from orgatk.models.maskrcnn.targets import Targets
from orgatk.models.soft_masks import SoftMasks, grown, hard_iou, soft_iou
from orgatk.presets import MaskRCNNConfig

HOME_RADIUS = 0.25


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
        self, pool: Poolers, targets: Targets, predicted: SoftMasks, real: Tensor, rois: int
    ) -> dict[str, Tensor]:
        """On `rois` masks, made from the truths and from the `real` ones of those predicted."""
        masks, real = examples.examples(targets, predicted, real, rois, self.config.slots)
        slots, weights = self(pool, masks), targets.weights[masks.images] * real
        shown = masks.seen_through(slots.windows, self.head.size)
        members, present = examples.members(
            targets, SoftMasks(slots.windows, shown, masks.images), self.config.slots
        )

        iou_single = hard_iou(shown[:, None], members).amax(1)
        merged = hard_iou(shown, members.amax(1)) > iou_single

        iou = soft_iou(slots.masks.detach().sigmoid()[:, :, None], members[:, None])
        match = best_match(iou - self.config.slot_homing * self._away(members), present)
        rows = torch.arange(len(match), device=match.device)[:, None]
        wanted, filled = members[rows, match], present.gather(1, match).float()

        cross_entropy = functional.binary_cross_entropy_with_logits
        judge = cross_entropy(slots.merged, merged.float(), reduction="none")
        count = cross_entropy(slots.existence, filled, reduction="none").mean(1)
        # IoU alone has almost no gradient while a slot is far from its mask.
        pixels = cross_entropy(slots.masks, wanted, reduction="none").mean((2, 3))
        shape = 1 - soft_iou(slots.masks.sigmoid(), wanted) + pixels
        terms = [(judge, weights), (count, weights), (shape, weights[:, None] * filled)]
        losses = torch.stack([weighted_mean(*term) for term in terms])
        balanced = losses * (-self.log_variances).exp() + self.log_variances
        return dict(zip(("judge", "count", "decomposition"), balanced * real.any(), strict=True))

    def _away(self, members: Tensor) -> Tensor:
        """(n, slots, members): how far each member's centroid is from each slot's home.

        Matched by IoU alone, slots learn "the larger" and "the smaller", and fail on equal pairs.
        """
        moments = (members[:, :, None] * self.position).sum((3, 4))
        centroids = moments / members.sum((2, 3)).clamp(min=1)[..., None]
        return (self.homes[:, None] - centroids[:, None]).norm(dim=3)


def best_match(gains: Tensor, present: Tensor) -> Tensor:
    """(n, slots): each slot's member, from (n, slots, members) gains and the members present.

    It is the Hungarian match. Five slots have only 120 orders, so a GPU can try them all at once.
    """
    slots = gains.shape[1]
    orders = constant(tuple(itertools.permutations(range(slots))), gains.device, torch.long)
    each = torch.arange(slots, device=gains.device)
    return orders[(gains * present[:, None])[:, each, orders].sum(2).argmax(1)]

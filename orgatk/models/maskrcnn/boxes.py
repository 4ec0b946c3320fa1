"""Box arithmetic and losses that both stages share."""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou

from orgatk.models.soft_masks import sides

MAX_LOG_GROWTH = math.log(16)
IGNORED_SHARE = 0.5
IGNORED_IOU = 0.3


def centres(boxes: Tensor) -> Tensor:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def offsets_to(targets: Tensor, boxes: Tensor) -> Tensor:
    shift = (centres(targets) - centres(boxes)) / sides(boxes)
    return torch.cat([shift, (sides(targets) / sides(boxes)).log()], 1)


def moved(boxes: Tensor, offsets: Tensor) -> Tensor:
    centre = centres(boxes) + offsets[:, :2] * sides(boxes)
    half = sides(boxes) * offsets[:, 2:].clamp(max=MAX_LOG_GROWTH).exp() / 2
    return torch.cat([centre - half, centre + half], 1)


def clipped(boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """Inside an image of this height and width, and at least a pixel wide."""
    limit = boxes.new_tensor(size[::-1])
    corner = torch.minimum(boxes[:, :2].clamp(min=0), limit - 1)
    return torch.cat([corner, torch.maximum(torch.minimum(boxes[:, 2:], limit), corner + 1)], 1)


def jittered(boxes: Tensor, spread: float) -> Tensor:
    return moved(boxes, spread * torch.randn_like(boxes))


def shared_areas(first: Tensor, second: Tensor) -> Tensor:
    start = torch.maximum(first[:, None, :2], second[:, :2])
    return (torch.minimum(first[:, None, 2:], second[:, 2:]) - start).clamp(min=0).prod(2)


def on_ignored(boxes: Tensor, ignored: Tensor) -> Tensor:
    """Which boxes must not be taught as background."""
    inside = shared_areas(boxes, ignored) > IGNORED_SHARE * sides(boxes).prod(1, keepdim=True)
    return (inside | (box_iou(boxes, ignored) > IGNORED_IOU)).any(1)


def best_matches(iou: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's highest IoU and its column. With no columns, that IoU is 0."""
    best = functional.pad(iou, (0, 1)).max(1)
    return best.values, best.indices


def random_subset(chosen_from: Tensor, most: int) -> Tensor:
    """At most `most` indices at which a boolean tensor is true."""
    indices = chosen_from.nonzero()[:, 0]
    return indices[torch.randperm(len(indices), device=indices.device)[:most]]


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Zero where there is nothing to average."""
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)


def box_loss(offsets: Tensor, targets: Tensor, weights: Tensor, beta: float) -> Tensor:
    errors = functional.smooth_l1_loss(offsets, targets, reduction="none", beta=beta)
    return weighted_mean(errors.sum(1), weights)

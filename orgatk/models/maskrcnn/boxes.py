"""Box arithmetic and losses that both stages share.

Boxes are (..., 4), so that a whole batch takes as few calls to a GPU as one image does.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from orgatk.models.capacity import weighted_mean
from orgatk.models.device import constant
from orgatk.models.soft_masks import sides

MAX_LOG_GROWTH = math.log(16)
IGNORED_SHARE = 0.5
IGNORED_IOU = 0.3


def picked(boxes: Tensor, index: Tensor) -> Tensor:
    """(..., m, 4), from (..., n, 4) boxes and (..., m) indices."""
    return boxes.gather(-2, index[..., None].expand(*index.shape, 4))


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Tensor) -> Tensor:
    width, height = sides(boxes).unbind(-1)
    return width * height


def encode_deltas(targets: Tensor, boxes: Tensor) -> Tensor:
    shift = (centres(targets) - centres(boxes)) / sides(boxes)
    return torch.cat([shift, (sides(targets) / sides(boxes)).log()], -1)


def decode_deltas(boxes: Tensor, offsets: Tensor) -> Tensor:
    extents = sides(boxes)
    centre = centres(boxes) + offsets[..., :2] * extents
    half = extents * offsets[..., 2:].clamp(max=MAX_LOG_GROWTH).exp() / 2
    return torch.cat([centre - half, centre + half], -1)


def clipped(boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """Inside an image of this height and width, and at least a pixel wide."""
    limit = constant(size[::-1], boxes.device, boxes.dtype)
    corner = torch.minimum(boxes[..., :2].clamp(min=0), limit - 1)
    return at_least_a_pixel(torch.cat([corner, torch.minimum(boxes[..., 2:], limit)], -1))


def at_least_a_pixel(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2], torch.maximum(boxes[..., 2:], boxes[..., :2] + 1)], -1)


def jittered(boxes: Tensor, spread: float) -> Tensor:
    return decode_deltas(boxes, spread * torch.randn_like(boxes))


def shared_areas(first: Tensor, second: Tensor) -> Tensor:
    """(..., n, m), from (..., n, 4) and (..., m, 4)."""
    rows, columns = first[..., None, :].unbind(-1), second[..., None, :, :].unbind(-1)
    width, height = (
        torch.minimum(rows[axis + 2], columns[axis + 2]) - torch.maximum(rows[axis], columns[axis])
        for axis in (0, 1)
    )
    return width.clamp(min=0) * height.clamp(min=0)


def ious(first: Tensor, second: Tensor) -> Tensor:
    """As `shared_areas`. A box with no area matches nothing."""
    shared = shared_areas(first, second)
    return shared / (areas(first)[..., None] + areas(second)[..., None, :] - shared).clamp(min=1e-6)


def on_ignored(boxes: Tensor, ignored: Tensor) -> Tensor:
    """Which boxes must not be taught as background."""
    inside = shared_areas(boxes, ignored) > IGNORED_SHARE * areas(boxes)[..., None]
    return (inside | (ious(boxes, ignored) > IGNORED_IOU)).any(-1)


def random_subset(chosen_from: Tensor, most: int) -> Tensor:
    """A boolean tensor with at most `most` of each row's true values left true."""
    draws = torch.rand(chosen_from.shape, device=chosen_from.device) - chosen_from.float()
    return chosen_from & (draws.argsort().argsort() < most)


def box_loss(offsets: Tensor, targets: Tensor, weights: Tensor, beta: float) -> Tensor:
    errors = functional.smooth_l1_loss(offsets, targets, reduction="none", beta=beta)
    return weighted_mean(errors.sum(-1), weights)

"""Non-maximum suppression of boxes, as a mask of those that are kept."""

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from orgatk.models.capacity import Capacity, FixedCapacity
from orgatk.models.maskrcnn import boxes as box_ops

ROUNDS = 8
PAIRS_AT_ONCE, CPU_PAIRS_AT_ONCE = 1 << 26, 1 << 19


def matrix_nms(
    boxes: Tensor, wanted: Tensor, iou: float, rounds: int = ROUNDS
) -> tuple[Tensor, Tensor]:
    """Which of the wanted (images, n, 4) boxes are kept, and whether that is not yet settled.

    The boxes come best first. Each round keeps those that no box kept in the round before
    suppresses (Cluster-NMS, Zheng et al., 2021). Once settled, that is greedy NMS exactly.
    """
    pairs = CPU_PAIRS_AT_ONCE if boxes.is_cpu else PAIRS_AT_ONCE
    width = max(pairs // wanted.numel(), 1)
    kept, unsettled = wanted[:, :0], wanted.new_zeros(())
    for start in range(0, wanted.shape[1], width):
        end = start + width
        covered = box_ops.ious(boxes[:, start:end], boxes[:, :end]).gt_(iou)
        block = left = wanted[:, start:end] & ~_any(covered[..., :start], kept)
        rivals = covered[..., start:].tril(-1)
        for _ in range(rounds):
            before, block = block, left & ~_any(rivals, block)
        kept, unsettled = torch.cat([kept, block], 1), unsettled | (before != block).any()
    return kept, unsettled


def exact_nms(
    boxes: Tensor, scores: Tensor, wanted: Tensor, iou: float, capacity: Capacity, name: str
) -> Tensor:
    """Which of the wanted (images, n, 4) boxes are kept. They may come in any order."""
    if not isinstance(capacity, FixedCapacity):
        capacity.needs[name] = torch.tensor(0)
        return _greedy_nms(boxes, scores, wanted, iou)
    order, rounds = scores.argsort(descending=True, stable=True), capacity.sizes[name]
    ranked, unsettled = matrix_nms(
        box_ops.picked(boxes, order), wanted.gather(1, order), iou, rounds
    )
    capacity.needs[name] = rounds + unsettled.long()
    return torch.zeros_like(wanted).scatter(1, order, ranked)


def _greedy_nms(boxes: Tensor, scores: Tensor, wanted: Tensor, iou: float) -> Tensor:
    image, rank = wanted.nonzero().unbind(1)
    best = batched_nms(boxes[image, rank], scores[image, rank], image, iou)
    return torch.zeros_like(wanted).index_put_((image[best], rank[best]), wanted.new_ones(()))


def _any(covered: Tensor, kept: Tensor) -> Tensor:
    """(images, n): whether a kept box covers each, from (images, n, m) and (images, m).

    A product of matrices is far quicker than `any`, and no rounding turns its sum into zero.
    """
    return torch.bmm(covered, kept[..., None].to(covered.dtype))[..., 0] > 0

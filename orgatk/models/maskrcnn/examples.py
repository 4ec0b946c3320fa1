"""What the unmixing branch learns from: masks to judge, and the true objects in each."""

import torch
from torch import Tensor

from orgatk.models.capacity import drawn, leading
from orgatk.models.maskrcnn import boxes as box_ops
from orgatk.models.maskrcnn.targets import Targets
from orgatk.models.soft_masks import SoftMasks, grown

MOSTLY_INSIDE = 0.7
# Masks that share less of the smaller one than this merely touch.
MIN_OVERLAP = 0.02
JOINING_CHANCE = 0.25
"""That each other neighbour of a pair's first object joins their union."""
PAIRS_PER_TRUTH, MOST_PAIRS = 2, 64
"""In each image, of those whose boxes meet, the pairs whose masks are compared."""
OVERLAP_GRID = 16
CANDIDATES_PER_SLOT = 2


def examples(
    targets: Targets, predicted: SoftMasks, real: Tensor, count: int, slots: int
) -> tuple[SoftMasks, Tensor]:
    """Unions of overlapping truths, single truths, and the `real` ones of the mask head's output.

    A trained model seldom merges its training objects, so the errors are made here. The second
    result says which of the `count` masks are real.
    """
    size = predicted.grids.shape[-1]
    groups, are_groups = _groups(targets, 2 * count // 3, slots)
    singles, are_singles = drawn(targets.real.flatten(), count // 2)
    are_singles &= 2 * are_singles.cumsum(0) <= count - are_groups.sum()
    own, are_own = drawn(real, count)
    offered = SoftMasks.joined(
        _unions(targets, groups, size), _unions(targets, singles[:, None], size), predicted[own]
    )
    chosen, real = leading(torch.cat([are_groups, are_singles, are_own]), count)
    return offered[chosen], real


def members(targets: Targets, shown: SoftMasks, slots: int) -> tuple[Tensor, Tensor]:
    """The truths that lie mostly in each mask's window and overlap it, most overlap first.

    As (n, slots, size, size) grids, and (n, slots) for which of those hold one.
    """
    boxes, size = targets.boxes[shown.images], shown.grids.shape[-1]
    meeting = box_ops.shared_areas(shown.windows[:, None], boxes)[:, 0]
    promise = meeting.square() / box_ops.areas(boxes).clamp(min=1e-6)
    room = boxes.shape[1]
    near, are_near = leading(meeting > 0, min(CANDIDATES_PER_SLOT * slots, room), -promise)

    truths = targets.masks[(room * shown.images[:, None] + near).flatten()]
    windows = shown.windows[:, None].expand(*near.shape, 4).flatten(0, 1)
    views = truths.seen_through(windows, size)
    inside = SoftMasks(windows, views, truths.images).areas() > MOSTLY_INSIDE * truths.areas()
    views = views.unflatten(0, near.shape)
    shared = (views * shown.grids[:, None]).sum((2, 3))
    smaller = torch.minimum(views.sum((2, 3)), shown.grids.sum((1, 2))[:, None])
    belongs = are_near & inside.view_as(near) & (shared > MIN_OVERLAP * smaller)

    best, present = leading(belongs, slots, -shared)
    rows = torch.arange(len(best), device=best.device)[:, None]
    return views[rows, best] * present[..., None, None], present


def _groups(targets: Targets, count: int, most: int) -> tuple[Tensor, Tensor]:
    """(count, most) truths: an overlapping pair, some neighbours, and then repeats of those."""
    first, second, overlap = _pairs(targets)
    pairs, real = drawn(overlap, count)
    centre = first[pairs, None]
    joins = overlap & ((first == centre) | (second == centre))
    joins &= torch.rand(joins.shape, device=joins.device) < JOINING_CHANCE
    others, joined = drawn(joins, most - 2)
    neighbours = (first[others] + second[others] - centre).where(joined, centre)
    return torch.cat([centre, second[pairs, None], neighbours], 1), real


def _pairs(targets: Targets) -> tuple[Tensor, Tensor, Tensor]:
    """Pairs of truths, as indices into all the masks, and which of them overlap."""
    room = targets.real.shape[1]
    meet = (box_ops.shared_areas(targets.boxes, targets.boxes) > 0).triu(1)
    pairs, real = drawn(meet.flatten(1), min(PAIRS_PER_TRUTH * room, MOST_PAIRS))
    first, second = (targets.flat(each).flatten() for each in (pairs // room, pairs % room))
    one, other = targets.masks[first], targets.masks[second]
    corner = torch.maximum(one.windows[:, :2], other.windows[:, :2])
    common = torch.cat([corner, torch.minimum(one.windows[:, 2:], other.windows[:, 2:])], 1)
    both = one.seen_through(common, OVERLAP_GRID) * other.seen_through(common, OVERLAP_GRID)
    return first, second, real.flatten() & (both.amax((1, 2)) >= 0.5)


def _unions(targets: Targets, groups: Tensor, size: int) -> SoftMasks:
    """One mask for each row of truths."""
    boxes = targets.boxes.flatten(0, 1)[groups]
    around = torch.cat([boxes[..., :2].amin(1), boxes[..., 2:].amax(1)], 1)
    windows = grown(box_ops.at_least_a_pixel(around), 1 / size)
    each = windows[:, None].expand(*groups.shape, 4).flatten(0, 1)
    views = targets.masks[groups.flatten()].seen_through(each, size).unflatten(0, groups.shape)
    return SoftMasks(windows, views.amax(1), targets.masks.images[groups[:, 0]])

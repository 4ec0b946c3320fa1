"""What DiskMask should learn from a batch, in shapes that do not depend on its labels."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from orgatk.models.capacity import bucket
from orgatk.models.card import Card
from orgatk.models.diskmask.disks import STRIDE, Disks, kept_apart
from orgatk.models.segmenter import Batch
from orgatk.models.soft_masks import SoftMasks

DOUBTFUL_RADIUS = 12


@dataclass(frozen=True)
class MapTargets:
    disks: Tensor
    """(images, categories, height, width) domes."""
    disk_weights: Tensor
    """(images, height, width), as are the rest."""
    log_reach: Tensor
    reach_weights: Tensor


@dataclass(frozen=True)
class Targets:
    shading: Tensor
    weights: Tensor
    maps: MapTargets
    disks: Disks
    """(n): one for each reference point, and then repeats."""
    real: Tensor
    """(n,): which are not repeats."""
    reach: Tensor
    masks: SoftMasks
    """(n): each disk's object."""

    @classmethod
    def of(cls, batch: Batch, card: Card, radius: float) -> "Targets":
        truths = batch.truths
        plain = torch.bincount(batch.owners, minlength=len(truths)).eq(0).nonzero()[:, 0]
        owners = torch.cat([batch.owners, plain])
        images = truths.images[owners]
        centres = kept_apart(torch.cat([batch.points, truths.centroids()[plain]]), images)
        disks = Disks.around(centres, images, radius)
        reach = (truths.boxes()[owners] - centres.repeat(1, 2)).abs().amax(1)
        # Where points come from another category, a centroid can hold a pool but is no target.
        sure = len(batch.points) if card.points else len(disks)
        doubtful = SoftMasks.joined(batch.ignored, truths[owners[sure:]])
        maps = _maps(batch, card, radius, disks[:sure], owners[:sure], reach[:sure], doubtful)

        count = len(disks)
        rows = torch.arange(bucket(count))
        real, rows, masks = rows < count, rows % max(count, 1), truths[owners]
        if not count:  # With nothing to repeat, a blank object stands in.
            one, image = torch.ones(1), torch.zeros(1, dtype=torch.long)
            disks, reach = Disks(torch.ones(1, 2), one, image), one
            blank = functional.pad(truths.grids, (0, 0, 0, 0, 0, 1))
            masks = SoftMasks(torch.tensor([[0.0, 0, 2, 2]]), blank, image)
        return cls(batch.shading, batch.weights, maps, disks[rows], real, reach[rows], masks[rows])


def _maps(
    batch: Batch,
    card: Card,
    radius: float,
    disks: Disks,
    owners: Tensor,
    reach: Tensor,
    doubtful: SoftMasks,
) -> MapTargets:
    count, categories, side = len(batch.weights), len(card.categories), batch.shading.shape[-1]
    size, whole = side // STRIDE, torch.tensor([0.0, 0, side, side])
    domes = disks.domes(whole.expand(len(disks), 4), size)
    planes = disks.images * categories + batch.classes[owners]
    heights = _summed(domes, planes, count * categories).clamp(max=1)

    windows = whole.expand(len(doubtful), 4)
    radii = torch.full((len(doubtful),), DOUBTFUL_RADIUS)
    near = Disks(doubtful.centroids(), radii, doubtful.images).domes(windows, size)
    unknown = _summed(doubtful.seen_through(windows, size) + near, doubtful.images, count)

    # A disk that had to shrink counts for as much as a whole one.
    emphasis = (radius / disks.radii[:, None, None]).square()
    weights = _summed((domes > 0) * emphasis, disks.images, count)
    shares = _summed(domes * emphasis, disks.images, count)
    log_reach = _summed(domes * (emphasis * reach.log()[:, None, None]), disks.images, count)
    return MapTargets(
        heights.unflatten(0, (count, categories)),
        torch.where(weights > 0, weights, unknown == 0) * batch.weights[:, None, None],
        log_reach / shares.clamp(min=1e-9),
        shares * batch.weights[:, None, None],
    )


def _summed(planes: Tensor, groups: Tensor, count: int) -> Tensor:
    return planes.new_zeros(count, *planes.shape[1:]).index_add_(0, groups, planes)

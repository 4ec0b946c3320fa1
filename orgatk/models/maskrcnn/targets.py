"""A batch with the same number of truths in every image, so that no shape depends on its labels."""

from dataclasses import dataclass

import torch
from torch import Tensor

from orgatk.models.capacity import bucket
from orgatk.models.segmenter import Batch
from orgatk.models.soft_masks import SoftMasks

BLANK_WINDOW = 0.0, 0.0, 32.0, 32.0


@dataclass(frozen=True)
class Targets:
    shading: Tensor
    weights: Tensor
    masks: SoftMasks
    """(images * n): each image's truths, and then blank ones."""
    real: Tensor
    """(images, n): which are not blank."""
    classes: Tensor
    """(images, n)."""
    boxes: Tensor
    """(images, n, 4). That of a blank has no area, so it matches nothing."""
    ignored: Tensor
    """(images, n, 4) boxes, padded likewise."""

    @classmethod
    def of(cls, batch: Batch) -> "Targets":
        """There is room for the most crowded image, so no object is lost."""
        truths, ignored, images = batch.truths, batch.ignored, torch.arange(len(batch.weights))
        counts = [(masks.images == images[:, None]).sum(1) for masks in (truths, ignored)]
        room = bucket(int(torch.cat(counts).max()))
        real, marked = (torch.arange(room) < count[:, None] for count in counts)

        def spread(values: Tensor, owners: SoftMasks, places: Tensor) -> Tensor:
            padded = values.new_zeros(*places.shape, *values.shape[1:])
            padded[places] = values[owners.images.argsort(stable=True)]
            return padded

        windows = spread(truths.windows, truths, real)
        windows[~real] = torch.tensor(BLANK_WINDOW)
        grids = spread(truths.grids, truths, real)
        return cls(
            batch.shading,
            batch.weights,
            SoftMasks(windows.flatten(0, 1), grids.flatten(0, 1), images.repeat_interleave(room)),
            real,
            spread(batch.classes, truths, real),
            spread(truths.boxes(), truths, real),
            spread(ignored.boxes(), ignored, marked),
        )

    def flat(self, index: Tensor) -> Tensor:
        """From (images, ...) indices among each image's truths, to indices into `masks`."""
        count, room = self.real.shape
        firsts = room * torch.arange(count, device=index.device)
        return index + firsts.view(-1, *[1] * (index.ndim - 1))

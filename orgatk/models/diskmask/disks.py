"""Disks around reference points: drawn from labels, and found in EncoNet's map."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from orgatk.models.soft_masks import cell_centres

STRIDE = 2
"""Of EncoNet's maps."""
MIN_RADIUS = 2.5
"""A smaller disk could fall between the cells of a map."""


@dataclass(frozen=True)
class Disks:
    centres: Tensor
    """(n, 2): x and y."""
    radii: Tensor
    images: Tensor

    @classmethod
    def around(cls, centres: Tensor, images: Tensor, radius: float) -> "Disks":
        """A disk shrinks where it would touch another."""
        gaps = functional.pad(_gaps(centres, images), (0, 1), value=torch.inf).amin(1)
        return cls(centres, (gaps / 2).clamp(MIN_RADIUS, radius), images)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, index: Tensor | slice) -> "Disks":
        return Disks(self.centres[index], self.radii[index], self.images[index])

    def domes(self, windows: Tensor, size: int) -> Tensor:
        """Each disk on a grid over its window: 1 at the centre, and 0 from the rim outwards."""
        offsets = cell_centres(windows, size) - self.centres[..., None]
        x, y = (offsets / self.radii[:, None, None]).square().unbind(1)
        return (1 - x[:, None] - y[..., None]).clamp(min=0)


def kept_apart(points: Tensor, images: Tensor) -> Tensor:
    """Points pushed away from one another, where their smallest disks would overlap."""
    turns = torch.arange(len(points), device=points.device) * 2.4
    # Points that coincide have no direction to part in, until each is given its own.
    nudged = points + 1e-2 * torch.stack([turns.cos(), turns.sin()], 1)
    gaps = _gaps(nudged, images)
    push = (2 * MIN_RADIUS - gaps).clamp(min=0) / (2 * gaps)
    return points + (push[..., None] * (nudged[:, None] - nudged)).sum(1)


def peaks(heights: Tensor, least: float) -> Tensor:
    """Which cells of (images, height, width) are local tops."""
    tops = functional.max_pool2d(heights, 3, stride=1, padding=1)
    return (heights == tops) & (heights >= least)


def _gaps(points: Tensor, images: Tensor) -> Tensor:
    """(n, n), infinite from a point to itself and between images."""
    gaps = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
    return gaps.masked_fill(images[:, None] != images, torch.inf).fill_diagonal_(torch.inf)

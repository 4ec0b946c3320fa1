"""Masks as small grids laid over windows of an image: the form that networks read and write."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from orgatk.data.mask import Mask
from orgatk.geometry.warp import mask_to_grid, warp_box

GRID_SIZE = 64


@dataclass(frozen=True)
class SoftMasks:
    windows: Tensor
    """(n, 4): left, top, right and bottom, in pixels from the image's corner."""
    grids: Tensor
    """(n, size, size): coverage from 0 to 1."""
    images: Tensor
    """(n,): which image of the batch each is in."""

    @classmethod
    def of(
        cls,
        placed: Sequence[tuple[Mask, np.ndarray, int]],
        height: float,
        width: float,
        size: int = GRID_SIZE,
    ) -> "SoftMasks":
        """From each mask, its matrix and its image. What leaves height x width is cut off."""
        windows = np.zeros((len(placed), 4), np.float32)
        grids = np.zeros((len(placed), size, size), np.float32)
        for index, (mask, matrix, _) in enumerate(placed):
            box = warp_box(np.add(mask.box, (-1, -1, 1, 1)), matrix)
            corner = np.clip(box[:2], 0, (width - 1, height - 1))
            windows[index] = *corner, *np.clip(box[2:], corner + 1, (width, height))
            grids[index] = mask_to_grid(mask, matrix, windows[index], size)
        images = torch.tensor([image for _, _, image in placed], dtype=torch.long)
        return cls(torch.from_numpy(windows), torch.from_numpy(grids), images)

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, index: Tensor) -> "SoftMasks":
        return SoftMasks(self.windows[index], self.grids[index], self.images[index])

    @classmethod
    def joined(cls, *parts: "SoftMasks") -> "SoftMasks":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(torch.cat, columns))

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "SoftMasks":
        parts = vars(self).values()
        return SoftMasks(*(part.to(device, non_blocking=non_blocking) for part in parts))

    def areas(self) -> Tensor:
        return self.grids.mean((1, 2)) * sides(self.windows).prod(1)

    def centroids(self) -> Tensor:
        profiles = torch.stack([self.grids.sum(1), self.grids.sum(2)], 1) + 1e-6
        centres = cell_centres(self.windows, self.grids.shape[-1])
        return (profiles * centres).sum(2) / profiles.sum(2)

    def boxes(self) -> Tensor:
        """The box around each mask. An empty one gets its whole window."""
        size = self.grids.shape[-1]
        filled = torch.stack([self.grids.amax(1), self.grids.amax(2)], 1).ge(0.5).byte()
        start, end = filled.argmax(2), size - filled.flip(2).argmax(2)
        corner, cell = self.windows[:, :2], sides(self.windows) / size
        return torch.cat([corner + start * cell, corner + end * cell], 1)

    def seen_through(self, windows: Tensor, size: int) -> Tensor:
        """Each mask on a grid over another window, as (n, size, size)."""
        return sampled(self.grids[:, None], self.windows, cell_points(windows, size))[:, 0]


def sides(boxes: Tensor) -> Tensor:
    """(..., 2): width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def grown(boxes: Tensor, share: float) -> Tensor:
    margin = share * sides(boxes)
    return boxes + torch.cat([-margin, margin], -1)


def cell_centres(windows: Tensor, size: int) -> Tensor:
    """(n, 2, size): the x of each column and the y of each row of a grid over each window."""
    steps = (torch.arange(size, device=windows.device) + 0.5) / size
    return windows[:, :2, None] + sides(windows)[..., None] * steps


def cell_points(windows: Tensor, size: int) -> Tensor:
    """(n, size, size, 2): the (x, y) of each cell."""
    x, y = cell_centres(windows, size).unbind(1)
    return torch.stack(torch.broadcast_tensors(x[:, None], y[..., None]), -1)


def sampled(grids: Tensor, windows: Tensor, points: Tensor) -> Tensor:
    """(n, channels, ...) grids that lie over `windows`, read at (n, height, width, 2) points."""
    corners, extents = windows[:, None, None, :2], sides(windows)[:, None, None]
    return functional.grid_sample(grids, 2 * (points - corners) / extents - 1, align_corners=False)


def soft_iou(first: Tensor, second: Tensor) -> Tensor:
    """Over the last two axes; the others broadcast."""
    shared = (first * second).sum((-2, -1))
    return shared / (first.sum((-2, -1)) + second.sum((-2, -1)) - shared).clamp(min=1)


def hard_iou(first: Tensor, second: Tensor) -> Tensor:
    return soft_iou((first >= 0.5).float(), (second >= 0.5).float())

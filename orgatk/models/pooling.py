"""RoIAlign over several levels at once."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from orgatk.models.device import constant
from orgatk.models.soft_masks import cell_centres, sides


@dataclass(frozen=True)
class Pooler:
    """Maps flattened into one table, so that bilinear sampling is one weighted look-up.

    On a CPU that is several times as fast as torchvision's `roi_align`, and needs no loop
    over levels.
    """

    table: Tensor
    """(cells, channels)."""
    layout: Tensor
    """(levels, 4): each map's stride, its first row in the table, its width and its height."""
    finest_side: float
    """Windows of under twice this side read the finest map, and so on up by doubling."""

    @classmethod
    def of(cls, maps: Mapping[int, Tensor], finest_side: float) -> "Pooler":
        rows = [level.permute(0, 2, 3, 1).flatten(0, 2) for level in maps.values()]
        table = torch.cat(rows).float()
        layout, start = [], 0
        for (stride, level), block in zip(maps.items(), rows, strict=True):
            layout.append((stride, start, level.shape[3], level.shape[2]))
            start += len(block)
        return cls(table, constant(tuple(layout), table.device, torch.long), finest_side)

    def __call__(self, windows: Tensor, images: Tensor, size: int, samples: int = 1) -> Tensor:
        """(n, channels, size, size). Beyond the image, features are zero."""
        level = (sides(windows).prod(1).sqrt() / self.finest_side).clamp(min=1).log2().long()
        # A window that is not a number has any level, and a bad index would crash a GPU.
        layout = self.layout[level.clamp(0, len(self.layout) - 1)]
        stride, start, limits = layout[:, 0, None, None], layout[:, 1], layout[:, 2:, None, None]

        position = cell_centres(windows, size * samples) / stride - 0.5
        below = position.floor()
        cells = torch.stack([below, below + 1], -1).long().view(-1, 2, size, 2 * samples)
        shares = torch.stack([below + 1 - position, position - below], -1).view_as(cells) / samples
        shares = shares * ((cells >= 0) & (cells < limits))
        cells = torch.minimum(cells.clamp(min=0), limits - 1)

        first = start + images * layout[:, 2] * layout[:, 3]
        row_starts = first[:, None, None] + cells[:, 1] * limits[:, 0]
        # Broadcasting over the taps, which are few and must come last, would be far slower.
        taps = list(itertools.product(range(2 * samples), repeat=2))
        starts, columns = row_starts.int()[:, :, None], cells[:, 0, None].int()
        down, across = shares[:, 1, :, None], shares[:, 0, None]
        rows = torch.stack([starts[..., y] + columns[..., x] for y, x in taps], -1)
        weights = torch.stack([down[..., y] * across[..., x] for y, x in taps], -1)
        pooled = functional.embedding_bag(
            rows.view(-1, len(taps)),
            self.table,
            per_sample_weights=weights.view(-1, len(taps)),
            mode="sum",
        )
        return pooled.view(-1, size, size, self.table.shape[1]).permute(0, 3, 1, 2)


def pixel_pooler(shading: Tensor, size: int) -> Pooler:
    """Large windows read averaged pixels, so that a thin rim cannot fall between samples."""
    levels = {1: shading}
    for stride in 2, 4, 8:
        finer = levels[stride // 2]
        rows = finer[:, :, ::2] + finer[:, :, 1::2]
        levels[stride] = (rows[..., ::2] + rows[..., 1::2]) / 4
    return Pooler.of(levels, size)

"""Elastic deformation of a batch, from 3 x 3 random displacements an image."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from orgatk.models.segmenter import Batch
from orgatk.models.soft_masks import SoftMasks, cell_points, sampled

SEEDS = 3
SIGMA = 10.0


def deformed(batch: Batch, rng: np.random.Generator) -> Batch:
    count, _, size, _ = batch.shading.shape
    # On a small crop the full spread would fold the picture over itself.
    spread = min(SIGMA, size / 20)
    seeds = torch.from_numpy(rng.normal(0, spread, (count, 2, SEEDS, SEEDS))).float()

    def origins(points: Tensor, images: Tensor) -> Tensor:
        """Where each of (n, height, width, 2) points takes its value from."""
        shifts = functional.grid_sample(
            seeds[images], 2 * points / size - 1, padding_mode="border", align_corners=True
        )
        return points + shifts.permute(0, 2, 3, 1)

    def destinations(points: Tensor, images: Tensor) -> Tensor:
        guess = points
        for _ in range(4):
            guess = guess + points - origins(guess, images)
        return guess

    def moved(masks: SoftMasks) -> SoftMasks:
        lattice = destinations(cell_points(masks.windows, 16), masks.images).flatten(1, 2)
        margin = 1 + (masks.windows[:, 2:] - masks.windows[:, :2]) / 16
        windows = torch.cat([lattice.amin(1) - margin, lattice.amax(1) + margin], 1)
        points = origins(cell_points(windows, masks.grids.shape[-1]), masks.images)
        grids = sampled(masks.grids[:, None], masks.windows, points)[:, 0]
        return SoftMasks(windows, grids, masks.images)

    whole = torch.tensor([0.0, 0, size, size]).expand(count, 4)
    return replace(
        batch,
        shading=sampled(
            batch.shading, whole, origins(cell_points(whole, size), torch.arange(count))
        ),
        truths=moved(batch.truths),
        ignored=moved(batch.ignored),
        points=destinations(batch.points[:, None, None], batch.truths.images[batch.owners])[
            :, 0, 0
        ],
    )

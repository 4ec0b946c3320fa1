"""Batches for a segmenter, drawn from real, pseudo-labelled and synthetic images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import torch

from orgatk.data.dataset import Image
from orgatk.models.card import Card
from orgatk.models.segmenter import Batch
from orgatk.models.soft_masks import SoftMasks
from orgatk.presets import SegmenterTraining
from orgatk.training import photometry
from orgatk.training.compositor import cutouts
from orgatk.training.crops import (
    Crop,
    ShadingCache,
    add_overlap,
    magnification,
    pick_image,
    pick_octave,
    random_crop,
)
from orgatk.training.elastic import deformed

IMAGES_TO_CUT_FROM = 100
# An object that is mostly outside the crop is neither taught nor held against the model. That
# leaves the labels at real borders to say how much of one must show for it to count.
MIN_VISIBLE_SHARE = 0.5
LEAST_LENGTH = 4
OUTSIZE = 1.3


@dataclass
class Sources:
    """Any may be empty. The student's EMA teacher replaces entries as training goes on."""

    real: list[Image]
    pseudo: list[Image]
    synthetic: list[Image]


class Sampler:
    def __init__(
        self, sources: Sources, card: Card, recipe: SegmenterTraining, batch_factor: int = 1
    ) -> None:
        self.sources, self.card, self.recipe = sources, card, recipe
        self.batch_factor = batch_factor
        sides = (
            max(image.height, image.width) * card.preprocessing.scale_of(image)
            for images in vars(sources).values()
            for image in images
        )
        whole = 32 * math.ceil(max(max(sides), 64) / 32)
        self.size = min(recipe.crop, whole) if "crop" in recipe.augmentations else whole
        self.shading = ShadingCache(card.preprocessing)
        donors = (
            (sources.real or sources.pseudo)[:IMAGES_TO_CUT_FROM] if recipe.made_overlaps else []
        )
        self.cutouts = [
            cutout
            for image in donors
            for cutout in cutouts(image, self.shading(image), card.preprocessing.matrix(image))
        ]

    def __call__(self, rng: np.random.Generator) -> Batch:
        crops, weights = [], []
        for images, count, weight in self._plan(rng):
            crops += [self._crop(images, rng) for _ in range(count)]
            weights += [weight] * count
        batch = self._collate(crops, weights)
        return deformed(batch, rng) if "elastic" in self.recipe.augmentations else batch

    def _plan(self, rng: np.random.Generator) -> list[tuple[list[Image], int, float]]:
        """How many crops come from each source, and the weight of each in the loss (Eq. 15)."""
        sources, recipe = self.sources, self.recipe
        labeled = recipe.labeled_batch if sources.pseudo else recipe.teacher_batch
        unlabeled = self.batch_factor * recipe.unlabeled_batch
        share = recipe.synthetic_share if sources.real or sources.pseudo else 1
        synthetic = int(unlabeled * share + rng.random()) if sources.synthetic else 0
        lambda_ = recipe.unlabeled_weight or 0
        plan = [
            (sources.real, self.batch_factor * labeled, 1),
            (sources.pseudo, unlabeled - synthetic, lambda_),
            (sources.synthetic, synthetic, lambda_),
        ]
        return [
            (images, count, weight / count if lambda_ else 1.0)
            for images, count, weight in plan
            if images and count
        ]

    def _crop(self, source: list[Image], rng: np.random.Generator) -> Crop:
        recipe, preprocessing, image = self.recipe, self.card.preprocessing, pick_image(source, rng)
        # The generator learns from mirrored crops, so it draws objects squarely on their masks.
        own = (
            replace(preprocessing, label_offset=(0, 0))
            if source is self.sources.synthetic
            else preprocessing
        )
        octave = pick_octave(image, preprocessing, rng)
        shading, matrix = self.shading(image, octave), own.matrix(image, 0.5**octave)
        crop = random_crop(image, shading, matrix, self.size, recipe, rng)
        labeled = source is self.sources.real
        overlaps = recipe.made_overlaps if labeled else recipe.made_overlaps / 3
        for _ in range(rng.poisson(overlaps) if self.cutouts else 0):
            add_overlap(crop, self.cutouts[rng.integers(len(self.cutouts))], preprocessing, rng)
        if "curves" in recipe.augmentations:
            crop.shading = photometry.curved(crop.shading, rng)
        strong = rng.random() < recipe.strong_shares[not labeled]
        crop.shading = (photometry.strong if strong else photometry.weak)(crop.shading, rng)
        if rng.random() < recipe.captions:
            crop.shading = photometry.captioned(crop.shading, rng)
        return crop

    def _collate(self, crops: Sequence[Crop], weights: list[float]) -> Batch:
        size = self.size
        placed = [(*entry, index) for index, crop in enumerate(crops) for entry in crop.instances]
        outlines = [(instance.mask, matrix, index) for instance, matrix, index in placed]
        masks = SoftMasks.of(outlines, size, size, self.recipe.truth_grid)
        whole = torch.tensor([i.mask.area * abs(np.linalg.det(matrix)) for i, matrix, _ in placed])
        marked = torch.tensor([instance.ignored for instance, _, _ in placed], dtype=torch.bool)
        visible = masks.grids.amax((1, 2)) >= 0.5
        taught = visible & ~marked & (masks.areas() >= MIN_VISIBLE_SHARE * whole)
        lengths = torch.tensor([i.mask.length * magnification(matrix) for i, matrix, _ in placed])
        taught &= lengths >= LEAST_LENGTH
        # A coarser octave finds it, so here its parts must not be taken for objects.
        outsize = ~marked & (lengths > OUTSIZE * self.card.preprocessing.reach)
        index_of = {category.id: index for index, category in enumerate(self.card.categories)}
        classes = torch.tensor(
            [index_of.get(i.category, 0) for i, _, _ in placed], dtype=torch.long
        )
        points = [
            (*(matrix @ (x, y, 1))[:2], owner)
            for owner, (instance, matrix, _) in enumerate(compress(placed, taught.tolist()))
            for x, y in instance.points
        ]
        located = torch.tensor(points, dtype=torch.float32).view(-1, 3)
        return Batch(
            shading=torch.from_numpy(np.stack([c.shading for c in crops])).permute(0, 3, 1, 2),
            weights=torch.tensor(weights),
            truths=masks[taught],
            classes=classes[taught],
            ignored=masks[visible & ~taught & ~outsize],
            points=located[:, :2],
            owners=located[:, 2].long(),
        )

"""From chosen crops to a batch. This reads no file, so any process can do it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch

from orgatk.models.card import Card
from orgatk.models.segmenter import Batch
from orgatk.models.soft_masks import SoftMasks
from orgatk.presets import SegmenterTraining
from orgatk.training import photometry
from orgatk.training.compositor import Cutout
from orgatk.training.crops import Crop, add_crowd, add_overlap, magnification
from orgatk.training.elastic import deformed

# An object that is mostly outside the crop is neither taught nor held against the model. That
# leaves the labels at real borders to say how much of one must show for it to count.
MIN_VISIBLE_SHARE = 0.5
LEAST_LENGTH = 4
OUTSIZE = 1.3


@dataclass(frozen=True)
class Draft:
    """A crop as it was cut from its image."""

    crop: Crop
    overlaps: list[Cutout]
    """The objects to lay over it."""
    labeled: bool
    weight: float
    crowd: Crop | None = None
    """A synthetic crop, whose objects to lay over it."""


def batch_of(
    drafts: Sequence[Draft], card: Card, recipe: SegmenterTraining, rng: np.random.Generator
) -> Batch:
    crops = [_augmented(draft, card, recipe, rng) for draft in drafts]
    batch = _collated(crops, [draft.weight for draft in drafts], card, recipe)
    return deformed(batch, rng) if "elastic" in recipe.augmentations else batch


def _augmented(
    draft: Draft, card: Card, recipe: SegmenterTraining, rng: np.random.Generator
) -> Crop:
    crop = draft.crop
    if draft.crowd:
        add_crowd(crop, draft.crowd)
    for cutout in draft.overlaps:
        add_overlap(crop, cutout, card.preprocessing, rng)
    if "curves" in recipe.augmentations:
        crop.shading = photometry.curved(crop.shading, rng)
    strong = rng.random() < recipe.strong_shares[not draft.labeled]
    crop.shading = (photometry.strong if strong else photometry.weak)(crop.shading, rng)
    if rng.random() < recipe.captions:
        crop.shading = photometry.captioned(crop.shading, rng)
    return crop


def _collated(
    crops: Sequence[Crop], weights: list[float], card: Card, recipe: SegmenterTraining
) -> Batch:
    size = len(crops[0].shading)
    placed = [(*entry, index) for index, crop in enumerate(crops) for entry in crop.instances]
    outlines = [(instance.mask, matrix, index) for instance, matrix, index in placed]
    masks = SoftMasks.of(outlines, size, size, recipe.truth_grid)
    whole = torch.tensor([i.mask.area * abs(np.linalg.det(matrix)) for i, matrix, _ in placed])
    marked = torch.tensor([instance.ignored for instance, _, _ in placed], dtype=torch.bool)
    visible = masks.grids.amax((1, 2)) >= 0.5
    taught = visible & ~marked & (masks.areas() >= MIN_VISIBLE_SHARE * whole)
    lengths = torch.tensor([i.mask.length * magnification(matrix) for i, matrix, _ in placed])
    taught &= lengths >= LEAST_LENGTH
    # A coarser octave finds it, so here its parts must not be taken for objects.
    outsize = ~marked & (lengths > OUTSIZE * card.preprocessing.reach)
    index_of = {category.id: index for index, category in enumerate(card.categories)}
    classes = torch.tensor([index_of.get(i.category, 0) for i, _, _ in placed], dtype=torch.long)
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

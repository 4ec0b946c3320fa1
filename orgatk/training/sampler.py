"""Batches for a segmenter, drawn from real, pseudo-labelled and synthetic images."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from orgatk.data.dataset import Image
from orgatk.models.card import Card
from orgatk.models.segmenter import Batch
from orgatk.presets import SegmenterTraining
from orgatk.training.batches import Draft, batch_of
from orgatk.training.calibration import affordable
from orgatk.training.compositor import cutouts
from orgatk.training.crops import Crop, ShadingCache, pick_image, pick_octave, random_crop

PIXELS_TO_CUT_FROM = 20_000_000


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
        donors = (sources.real or sources.pseudo) if recipe.made_overlaps else []
        donors = affordable(donors, card.preprocessing, PIXELS_TO_CUT_FROM)
        self.cutouts = [
            replace(cutout, image=self._without_contents(image))
            for image in donors
            for cutout in cutouts(image, self.shading(image), card.preprocessing.matrix(image))
        ]

    @property
    def batch(self) -> int:
        return sum(count for _, count, _ in self._plan(np.random.default_rng(0)))

    @property
    def largest_part(self) -> int:
        """The crops in a batch from the source that gives most."""
        return max(count for _, count, _ in self._plan(np.random.default_rng(0)))

    def __call__(self, rng: np.random.Generator) -> Batch:
        return self.draw(rng)()

    def draw(self, rng: np.random.Generator, halvings: int = 0) -> Callable[[], Batch]:
        """Cut the crops out, and give the rest of the work on their batch."""
        drafts = []
        for images, planned, weight in self._plan(rng):
            count = math.ceil(planned / 2**halvings)
            drafts += [self._draft(images, weight * planned / count, rng) for _ in range(count)]
        return partial(batch_of, drafts, self.card, self.recipe, rng)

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

    def _draft(self, source: list[Image], weight: float, rng: np.random.Generator) -> Draft:
        sources, recipe, crop = self.sources, self.recipe, self._crop(source, rng)
        if source is sources.synthetic and recipe.crowds and (sources.pseudo or sources.real):
            background = self._crop(sources.pseudo or sources.real, rng)
            return Draft(background, [], False, weight, crowd=crop)
        labeled = source is sources.real
        overlaps = recipe.made_overlaps if labeled else recipe.made_overlaps / 3
        count = rng.poisson(overlaps) if self.cutouts else 0
        laid = [self.cutouts[rng.integers(len(self.cutouts))] for _ in range(count)]
        return Draft(crop, laid, labeled, weight)

    def _crop(self, source: list[Image], rng: np.random.Generator) -> Crop:
        preprocessing, image = self.card.preprocessing, pick_image(source, rng)
        # The generator learns from mirrored crops, so it draws objects squarely on their masks.
        if source is self.sources.synthetic:
            preprocessing = replace(preprocessing, label_offset=(0, 0))
        octave = pick_octave(image, preprocessing, rng)
        shading, matrix = self.shading(image, octave), preprocessing.matrix(image, 0.5**octave)
        return random_crop(image, shading, matrix, self.size, self.recipe, rng)

    def _without_contents(self, image: Image) -> Image:
        """Its size and zoom, which are cheap to send to another process."""
        return Image(
            image.name, image.height, image.width, zoom=self.card.preprocessing.zoom_of(image)
        )

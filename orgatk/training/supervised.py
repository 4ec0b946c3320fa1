"""Train a segmenter on crops and their outlines, as both the teacher and the student are."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch

from orgatk import launch
from orgatk.curation.flat import with_hidden_ignored
from orgatk.curation.points import with_points
from orgatk.data.dataset import Dataset, Image
from orgatk.data.footprint import Footprint, Footprints
from orgatk.models.card import TrainingRecord
from orgatk.models.segmenter import Batch, Segmenter
from orgatk.presets import SegmenterTraining
from orgatk.progress import track
from orgatk.training import calibration, loop, schedule
from orgatk.training.calibration import Trial
from orgatk.training.label_check import (
    CHECK_SHARE,
    CHECK_STEP,
    FEWEST_STEPS,
    warn_of_missing_labels,
)
from orgatk.training.options import TrainingOptions
from orgatk.training.sampler import Sampler, Sources

log = logging.getLogger(__name__)

OFFSET_CHECKS = 0.15, 0.3, 0.6
"""Early on, before the model has overfitted each label's own error."""


class SupervisedObjective:
    """`average` is the exponential moving average of the model, and the result."""

    def __init__(
        self,
        model: Segmenter,
        sources: Sources,
        recipe: SegmenterTraining,
        val: Dataset | None = None,
    ) -> None:
        self.learner = self.model = model.train()
        self.sources, self.recipe = sources, recipe
        self.val = taught(val.labeled_part(), model) if val else []
        self.steps, self.unchecked = 0, not (sources.pseudo or sources.synthetic)
        self.average = loop.averaged_copy(model)
        self.max_gradient_norm, self.ema_rate = recipe.max_gradient_norm, recipe.ema_rate
        self.optimizers = [_optimizer(model, recipe)]
        factor = recipe.cuda_batch_factor if model.device.type == "cuda" else 1
        self.sampler = Sampler(sources, model.card, recipe, factor)
        self.training_sample = calibration.affordable(
            sources.real, model.card.preprocessing, calibration.LABELED_BUDGET
        )

    def trial(self, model: Segmenter) -> Trial:
        return Trial(model, self.val or self.training_sample, held_out=bool(self.val))

    @property
    def phase(self) -> int:
        return 0

    @property
    def batch_size(self) -> int:
        return self.sampler.largest_part

    def draw(self, rng: np.random.Generator, halvings: int) -> Callable[[], Batch]:
        return self.sampler.draw(rng, halvings)

    def padded(self, batch: Batch) -> object:
        return self.model.padded(batch)

    def rate_factor(self, share: float) -> float:
        return schedule.rate_factor(share, self.recipe.warmup_share, self.recipe.drops_at)

    def after_step(self, before: float, after: float) -> None:
        if self.recipe.calibrate_offset and any(before < at <= after for at in OFFSET_CHECKS):
            self._use_offset(calibration.label_offset(self.average, self.training_sample))
        self.steps += 1
        due = self.steps >= (FEWEST_STEPS if after >= CHECK_SHARE else CHECK_STEP)
        if self.unchecked and due and self.sampler.sources.real is self.sources.real:
            warn_of_missing_labels(self.average, self.sources.real)
            self.unchecked = False

    def scores(self) -> dict[str, float]:
        if not self.val:
            return {}
        preprocessing = self.average.card.preprocessing
        images = calibration.affordable(self.val, preprocessing, calibration.SAMPLE_BUDGET)
        trial = Trial(self.average, images, held_out=True)
        scores = trial.scores(trial.threshold()) if images else {}
        return {f"validation_{name}": value for name, value in scores.items()}

    def state(self) -> dict[str, Any]:
        return {"label_offset": self.average.card.preprocessing.label_offset}

    def restore(self, state: dict[str, Any]) -> None:
        self._use_offset(state["label_offset"])

    def _use_offset(self, offset: tuple[float, float]) -> None:
        preprocessing = replace(self.average.card.preprocessing, label_offset=offset)
        card = replace(self.average.card, preprocessing=preprocessing)
        self.average.card = self.sampler.card = card


def real_labels(dataset: Dataset) -> Dataset:
    labeled = dataset.labeled_part()
    if skipped := len(dataset.images) - len(labeled.images):
        log.warning("%s: %d images have no labels, and are not trained on", dataset.name, skipped)
    whole = with_hidden_ignored(labeled)
    if hidden := len(labeled.objects) - len(whole.objects):
        log.info(
            "%s has flat labels, so %d partly hidden objects are not taught", dataset.name, hidden
        )
    return whole


def taught(labeled: Dataset, model: Segmenter) -> list[Image]:
    """The labels in the model's own terms."""
    images = with_points(labeled, model.card.points).in_categories(model.card.categories).images
    tidied = (
        (replace(i, mask=i.mask.without_fragments(model.min_fragment)) for i in image.instances)
        for image in images
    )
    return [
        image.labeled(instance for instance in instances if instance.mask.area)
        for image, instances in zip(images, tidied, strict=True)
    ]


def fit(
    objective: SupervisedObjective,
    options: TrainingOptions,
    task: str,
    from_trained: bool,
    enough: int | None = None,
) -> Segmenter:
    """Check every image, and train. By the clock, it stops after `enough` steps."""
    sources, recipe = objective.sources, objective.recipe
    real, guessed = ([*chain(*read_all(images))] for images in (sources.real, sources.pseudo))
    seen = real + guessed
    if leaked := sum(map(Footprints(seen).meet, read_all(objective.val))):
        log.warning("%d of the --val images are also trained on, so their scores flatter", leaked)

    objects = sum(len(image.objects) for image in sources.real)
    minutes = schedule.default_minutes(objects, options.device.type)
    limit = options.limit.or_else(recipe.steps, minutes)
    history = loop.train(objective, options, replace(limit, steps=limit.steps or enough), task)
    crops = history.step * objective.sampler.batch * launch.processes()
    if crops < (needed := schedule.crops_to_learn(from_trained)):
        log.warning(
            "%s: %d steps are too few to have learnt much. It needs %d or more, so give it longer",
            *(task, history.step, math.ceil(needed * history.step / crops)),
        )

    model, card = objective.average, objective.average.card
    labeled = set(card.trained_on).difference(card.pseudo_labeled).union(map(str, real))
    trained_on = tuple(sorted({*map(str, seen), *card.trained_on}))
    counts = {name: len(images) for name, images in vars(sources).items()}
    model.file = None
    model.card = replace(
        card,
        trained_on=trained_on,
        pseudo_labeled=tuple(each for each in trained_on if each not in labeled),
        pseudo_threshold=recipe.pseudo_threshold,
        training=TrainingRecord(options.preset.name, options.seed, history.step, counts),
    )
    return model


def calibrated(trial: Trial, task: str, threshold: float) -> Segmenter:
    """Its model, with this threshold and the scores at it on its card."""
    model, record = trial.model, trial.model.card.training
    if trial.images:
        scores = trial.scores(threshold)
        log.info(
            "%s: threshold %.2f; on the %s images, mAP %.1f and F1 %.1f",
            *(task, threshold, trial.kind, scores["map"], scores["f1"]),
        )
        if trial.held_out:
            record = replace(record, validation_scores=scores)
        else:
            record = replace(record, training_scores=scores)
    model.card = replace(model.card, threshold=threshold, training=record)
    return model


def read_all(images: Sequence[Image]) -> list[list[Footprint]]:
    """What each shows. A broken image is thus refused before training starts."""
    return [image.footprints() for image in track(images, "Checking images")]


def _optimizer(model: Segmenter, recipe: SegmenterTraining) -> torch.optim.Optimizer:
    backbone = set(model.slow_parameters())
    learnt = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {
            "params": [
                parameter
                for parameter in learnt
                if (parameter in backbone) == pretrained and (parameter.ndim > 1) == decays
            ],
            "lr": recipe.learning_rate * (recipe.backbone_rate_factor if pretrained else 1),
            "weight_decay": recipe.weight_decay if decays else 0,
        }
        for pretrained in (True, False)
        for decays in (True, False)
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, fused=True)
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

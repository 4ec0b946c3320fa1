"""Train the student on real, pseudo-labelled and synthetic images (section 3.5)."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from orgatk.choices import Strategy
from orgatk.curation.regions import spread_over, working_pixels
from orgatk.data.dataset import Dataset, Image
from orgatk.errors import OrgatkError
from orgatk.inference.predict import predict_images
from orgatk.inference.tta import TRANSFORMS
from orgatk.inference.zoom import at_recorded_zoom
from orgatk.models.model_file import load_segmenter
from orgatk.models.segmenter import Segmenter
from orgatk.presets import SegmenterTraining
from orgatk.resuming.packing import packed, unpacked
from orgatk.synthesis.augment import augment_image
from orgatk.synthesis.painter import Painter, painted
from orgatk.training.calibration import (
    SAMPLE_BUDGET,
    Trial,
    affordable,
    counting_threshold,
    same_count,
    tempered_threshold,
)
from orgatk.training.choice import better_of, blended_if_no_worse, unless_collapsed
from orgatk.training.options import TrainingOptions
from orgatk.training.sampler import Sources
from orgatk.training.start import starting_model, suited
from orgatk.training.supervised import (
    SupervisedObjective,
    calibrated,
    fit,
    read_all,
    real_labels,
    taught,
)

log = logging.getLogger(__name__)

ROUNDS = 10
PREDICTED_PER_TRAINED = 0.25
"""Pixels for each unlabelled one trained on, so that relabelling takes a tenth as long."""
OVERDRAFT = 1_000_000
"""The pixels that relabelling may run ahead by. A whole field waits until it has been earned."""
MOST_PSEUDO_LABELED = 200_000_000
"""In pixels. With more, whole fields would have to be decoded again for every crop."""
DOUBTFUL_SCORE = 0.25
MOST_PAINTED = 40_000_000
"""The synthetic pixels kept at once, where a generator is given but no set of images."""


class StudentObjective(SupervisedObjective):
    """The moving average is the EMA teacher. It relabels the images in turn, a part each round."""

    def __init__(
        self,
        model: Segmenter,
        sources: Sources,
        recipe: SegmenterTraining,
        val: Dataset | None = None,
        *,
        threshold: float,
        relabel: bool,
        unmix: bool,
        painter: Painter | None,
        strategy: Strategy,
        seed: int,
    ) -> None:
        super().__init__(model, sources, recipe, val)
        self.threshold, self.relabel, self.unmix = threshold, relabel, unmix
        self.painter, self.strategy = painter, strategy
        self.rng = np.random.default_rng(seed)
        self.order = self.rng.permutation(len(sources.pseudo))
        self.relabeled, self.credit = 0, 0.0
        """How many images have been relabelled, and how many more pixels may be."""
        self.redrawn: dict[int, int] = {}
        """For each synthetic image that has been replaced, the pseudo-labelled one behind it."""
        if painter and not sources.synthetic:
            layouts = sources.pseudo or sources.real
            layouts = affordable(layouts, model.card.preprocessing, MOST_PAINTED)
            sources.synthetic += map(self._synthetic, layouts)

    def after_step(self, before: float, after: float) -> None:
        super().after_step(before, after)
        crops = self.recipe.unlabeled_batch * self.sampler.batch_factor
        self.credit += PREDICTED_PER_TRAINED * crops * self.sampler.size**2
        new_round = int(before * ROUNDS) < int(after * ROUNDS) < ROUNDS
        if new_round and self.relabel and (count := self._earned()):
            self._relabel(count)

    def _earned(self) -> int:
        """How many of the next images the credit pays for."""
        pseudo, preprocessing = self.sources.pseudo, self.average.card.preprocessing
        for count in range(len(pseudo)):
            image = pseudo[self.order[(self.relabeled + count) % len(pseudo)]]
            cost = working_pixels(image, preprocessing) * (self.recipe.tta + bool(self.painter))
            if self.credit <= max(cost - OVERDRAFT, 0):
                return count
            self.credit -= cost
        return len(pseudo)

    def state(self) -> dict[str, Any]:
        pseudo, synthetic = self.sources.pseudo, self.sources.synthetic
        changed = self.order[: self.relabeled].tolist()
        return super().state() | {
            "counts": (self.relabeled, self.credit),
            "rng": self.rng.bit_generator.state,
            "pseudo": {index: packed(pseudo[index].instances) for index in changed},
            "synthetic": {
                slot: (index, packed(synthetic[slot].instances), synthetic[slot].extra["seed"])
                for slot, index in self.redrawn.items()
            },
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        pseudo, synthetic = self.sources.pseudo, self.sources.synthetic
        self.relabeled, self.credit = state["counts"]
        self.rng.bit_generator.state = state["rng"]
        for index, labels in state["pseudo"].items():
            pseudo[index] = pseudo[index].labeled(unpacked(labels))
        for slot, (index, labels, seed) in state["synthetic"].items():
            synthetic[slot] = self._painted(pseudo[index].labeled(unpacked(labels)), seed)
            self.redrawn[slot] = index

    def _relabel(self, count: int) -> None:
        pseudo, synthetic = self.sources.pseudo, self.sources.synthetic
        turns = range(self.relabeled, self.relabeled + count)
        indices = self.order.take(turns, mode="wrap").tolist()
        fresh = self._label([pseudo[index] for index in indices])
        for turn, index, image in zip(turns, indices, fresh, strict=True):
            if image.is_outlined:
                pseudo[index] = image
                if self.painter:
                    synthetic[turn % len(synthetic)] = self._synthetic(image)
                    self.redrawn[turn % len(synthetic)] = index
        self.relabeled += count

    def _label(self, images: Sequence[Image]) -> list[Image]:
        """Doubtful finds become ignored regions: as background, they would teach the misses."""
        floor = min(DOUBTFUL_SCORE if self.recipe.ignore_doubtful else 1, self.threshold)
        transforms = [
            TRANSFORMS[n] for n in self.rng.choice(len(TRANSFORMS), self.recipe.tta, replace=False)
        ]
        found = list(predict_images(images, self.average, floor, self.unmix, transforms=transforms))
        counted = None if self.recipe.pseudo_threshold else same_count(images, found)
        least = counted or self.threshold
        return [
            replace(
                image,
                instances=tuple(replace(i, ignored=i.confidence < least) for i in image.instances),
            )
            for image in found
        ]

    def _synthetic(self, image: Image) -> Image:
        layout = augment_image(image, self.strategy, self.rng)
        return self._painted(layout, int(self.rng.integers(2**31)))

    def _painted(self, layout: Image, seed: int) -> Image:
        assert self.painter
        return replace(painted(layout, self.painter, seed), extra={"seed": seed})


def train_student(
    labeled: Dataset | None,
    options: TrainingOptions,
    *,
    teacher: Segmenter | None = None,
    pseudo: Dataset | None = None,
    synthetic: Dataset | None = None,
    painter: Painter | None = None,
    relabel: bool = True,
    unmix: bool = True,
    keep_better: bool = False,
) -> Segmenter:
    """The EMA teacher starts as `teacher`, and so does the student unless `options.init` is set."""
    parts = [
        labeled and real_labels(labeled),
        pseudo and pseudo.outlined_part(),
        synthetic and synthetic.labeled_part(),
    ]
    real, first = parts[0], next(part for part in parts if part)
    if teacher and real:
        teacher = suited(deepcopy(teacher), real)
    torch.manual_seed(options.seed)
    if teacher and not options.init:
        model = deepcopy(teacher)
    elif options.init and not real:
        model = load_segmenter(options.init, options.device)
    else:
        model = starting_model(first, options)
    if teacher and _blueprint(teacher) != _blueprint(model):
        raise OrgatkError("--init and --teacher differ in architecture or categories. Give one.")
    if (teacher or options.init or real) and parts[1]:
        parts[1] = at_recorded_zoom(parts[1], model.card.preprocessing)
    sources = Sources(*(taught(part, model) if part else [] for part in parts))
    sources.pseudo = spread_over(sources.pseudo, model.card.preprocessing, MOST_PSEUDO_LABELED)
    read_all(sources.synthetic)

    recipe = rebalanced(options.preset.training, sources)
    trained = bool(teacher or options.init)
    if trained:
        rate = recipe.learning_rate * recipe.student_rate_factor
        recipe = replace(recipe, learning_rate=rate, calibrate_offset=False)
    elif relabel and pseudo:
        log.info("With no --teacher to start from, the pseudo-labels stay as they are")
    objective = StudentObjective(
        model,
        sources,
        recipe,
        options.val,
        threshold=(pseudo and pseudo.threshold) or model.card.threshold,
        relabel=relabel and trained,
        unmix=unmix,
        painter=painter,
        strategy=(synthetic and synthetic.provenance.strategy) or "S",
        seed=options.seed,
    )
    if teacher:
        objective.average.load_state_dict(teacher.state_dict())
    unlabeled = affordable(sources.pseudo, model.card.preprocessing, SAMPLE_BUDGET)
    student = fit(objective, options, "Student", trained or bool(options.start))
    record = replace(student.card.training, relabeled=objective.relabeled)
    student.card = replace(student.card, training=record)
    if objective.relabeled:
        log.info("The EMA teacher relabelled %d images", objective.relabeled)
    trial = objective.trial(student)
    if teacher:
        return _beside_teacher(trial, teacher, recipe, unlabeled, keep_better)
    threshold = trial.threshold() if trial.images else student.card.threshold
    return calibrated(trial, "Student", threshold)


def _beside_teacher(
    trial: Trial,
    teacher: Segmenter,
    recipe: SegmenterTraining,
    unlabeled: Sequence[Image],
    keep_better: bool,
) -> Segmenter:
    """The student blended and calibrated, or the teacher if the student has done worse."""
    if recipe.blend_with_start:
        trial = blended_if_no_worse(trial, teacher)
    # The teacher has not fitted the unlabelled images, so its count there is one to match.
    sample = [] if trial.held_out else unlabeled
    agreement = Trial(trial.model, list(predict_images(sample, teacher, teacher.card.threshold)))
    if compared := any(image.objects for image in agreement.images):
        threshold = counting_threshold([agreement])
    elif trial.held_out:
        threshold = trial.threshold()
    else:
        usual = teacher.card.threshold
        threshold = tempered_threshold([trial], usual) if trial.images else usual
    student = calibrated(trial, "Student", threshold)
    if trial.images:
        return better_of(trial, teacher) if keep_better else student
    return unless_collapsed(agreement, teacher) if compared else student


def rebalanced(recipe: SegmenterTraining, sources: Sources) -> SegmenterTraining:
    """Many labels can be seen more often before they are overfitted."""
    if not sources.pseudo or sum(len(i.objects) for i in sources.real) < recipe.many_objects:
        return recipe
    labeled, unlabeled = recipe.labeled_batch + 1, recipe.unlabeled_batch - 1
    return replace(recipe, labeled_batch=labeled, unlabeled_batch=unlabeled)


def _blueprint(model: Segmenter) -> tuple[object, ...]:
    return model.config, model.card.categories, model.card.preprocessing.channels

"""Train the teacher on the labelled images, and choose its threshold."""

import logging
from copy import deepcopy

from orgatk import launch
from orgatk.data.dataset import Dataset
from orgatk.models.segmenter import Segmenter
from orgatk.training import schedule
from orgatk.training.calibration import tempered_threshold
from orgatk.training.choice import anchored
from orgatk.training.cross_fitting import CrossFittingObjective
from orgatk.training.folds import folds_of
from orgatk.training.options import TrainingOptions
from orgatk.training.sampler import Sources
from orgatk.training.start import starting_model
from orgatk.training.supervised import SupervisedObjective, calibrated, fit, real_labels, taught

log = logging.getLogger(__name__)


def train_teacher(labeled: Dataset, options: TrainingOptions) -> Segmenter:
    labeled = real_labels(labeled)
    model = starting_model(labeled, options)
    if model.unmixes and labeled.is_of_thin_objects:
        log.info("These objects are long and thin. --arch diskmask outlines such objects better")
    sources, recipe = Sources(taught(labeled, model), [], []), options.preset.training
    fine_tunes = options.start and recipe.blend_with_start
    # From ImageNet, a fold's short schedule would teach too little to go by.
    folds = folds_of(sources.real) if fine_tunes and not options.val else []
    objective = (
        CrossFittingObjective(model, sources, recipe, folds)
        if folds
        else SupervisedObjective(model, sources, recipe, options.val)
    )

    start = objective.trial(deepcopy(model).eval()) if fine_tunes else None
    objects, batch = len(labeled.objects), objective.sampler.batch * launch.processes()
    enough = schedule.enough_steps(
        objects, recipe.crops_per_object, batch, start.map if start else None
    )
    if enough and folds:  # The mean of the two has come as far as one.
        enough = round(enough / (1 - recipe.fold_share))
    trial = objective.trial(fit(objective, options, "Teacher", bool(options.start), enough))
    if not options.limit.steps and trial.model.card.training.steps == enough:
        log.info("It stopped early: with more steps it would overfit these few labels")
    if not start:
        return calibrated(trial, "Teacher", trial.threshold())

    trial, share = anchored(trial, start, objects)
    if trial.held_out:
        return calibrated(trial, "Teacher", trial.threshold())
    evidence = [trial]
    if isinstance(objective, CrossFittingObjective):
        evidence = [*objective.held_out_trials(trial.model, share)]
    return calibrated(trial, "Teacher", tempered_threshold(evidence, start.model.card.threshold))

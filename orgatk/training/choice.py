"""Which model to hand back: the one that was trained, the one that it started from, or a blend."""

import logging
from copy import deepcopy
from dataclasses import replace
from typing import Literal

import numpy as np
import torch

from orgatk.models.segmenter import Segmenter
from orgatk.training.calibration import Trial
from orgatk.training.schedule import GOOD_MAP
from orgatk.training.step import ema_update, weights_of

log = logging.getLogger(__name__)

OVERFITTING_LEAD = 3.0
"""A teacher leads even a better student by a point or two of mAP on its own training images."""
BLEND_CREDIT = 1.0
"""What blending usually gains, in mAP, on images that neither model has seen."""
LEAST_AGREEMENT = 70.0
"""The F1 of a student against its teacher's finds, under which it has collapsed."""
START_SHARES = {0: 1, 15: 0.85, 50: 0.5, 100: 0.35, 200: 0.3, 400: 0}
"""The share that a good start keeps in a teacher's weights, by the number of labelled objects."""
RETREATS = 0.85, 0.97, 1.0


def blended(model: Segmenter, other: Segmenter, share: float) -> Segmenter:
    """A copy of `model` with its weights that share of the way to the other's."""
    blend = deepcopy(model)
    ema_update(weights_of(blend), weights_of(other), torch.tensor(share))
    return blend


def anchored(tuned: Trial, start: Trial, objects: int) -> tuple[Trial, float]:
    """A teacher drawn back towards the model that it started from, and never worse than that.

    Fine-tuning on a few `objects` forgets what they do not show. The start counts for less as
    there are more of them, and as it does worse on them. Its share is returned too.
    """
    fit = min(start.map / GOOD_MAP, 1)
    share = fit * float(np.interp(objects, [*START_SHARES], [*START_SHARES.values()]))
    blend = tuned.of(blended(tuned.model, start.model, share)) if share else tuned
    best = max(blend, tuned, key=lambda trial: trial.map) if tuned.held_out else blend
    if best.map >= start.map - BLEND_CREDIT:
        return best, share if best is blend else 0
    log.warning(
        "Training made the model worse, from %.1f mAP to %.1f, so most of it is undone. Check the "
        "labels, or train for longer",
        *(start.map, best.map),
    )
    for share in RETREATS:
        retreat = blended(tuned.model, start.model, share)
        retreat.card = replace(retreat.card, preprocessing=start.model.card.preprocessing)
        if (best := tuned.of(retreat)).map >= start.map - BLEND_CREDIT:
            break
    return best, share


def blended_if_no_worse(student: Trial, teacher: Segmenter) -> Trial:
    """The student with its weights halfway to the teacher's, or else as it is.

    A teacher fits its few labels too closely, and a student the errors in its pseudo-labels, so
    their mean is usually better than either. It is not if the teacher was barely trained.
    """
    blend = student.of(blended(student.model, teacher, 0.5))
    if not student.images:
        return blend
    if blend.map < student.map - (0 if student.held_out else BLEND_CREDIT):
        return student
    log.info("Blending the student with its teacher: mAP %.1f, from %.1f", blend.map, student.map)
    return blend


def unless_collapsed(student: Trial, teacher: Segmenter) -> Segmenter:
    """With no labels nothing can say that a student is better, only that it has gone astray.

    Its trial is on the teacher's finds.
    """
    scores = student.scores(student.model.card.threshold)
    if min(scores["f1"], scores["aji"] + 10) >= LEAST_AGREEMENT:
        log.info("The student agrees with its teacher at an F1 of %.0f", scores["f1"])
        return _chosen(student.model, "student")
    log.warning(
        "Keeping the teacher: the student agrees with it at an F1 of only %.0f. "
        "Label a few of these images, and train on those",
        scores["f1"],
    )
    return _chosen(teacher, "teacher")


def better_of(student: Trial, teacher: Segmenter) -> Segmenter:
    theirs = student.of(teacher)
    student_wins = student.map >= theirs.map - (0 if student.held_out else OVERFITTING_LEAD)
    log.info(
        "Keeping the %s: on the %s images, the student has %.1f mAP and the teacher %.1f",
        "student" if student_wins else "teacher",
        student.kind,
        student.map,
        theirs.map,
    )
    if student_wins:
        return _chosen(student.model, "student")
    kept = _chosen(teacher, "teacher")
    if theirs.held_out:
        kept.card = replace(kept.card, threshold=theirs.threshold())
    return kept


def _chosen(model: Segmenter, role: Literal["student", "teacher"]) -> Segmenter:
    model, record = deepcopy(model), replace(model.card.training, chosen=role)
    model.card = replace(model.card, training=record)
    return model

"""Which model to hand back: the student, its teacher, or a blend of the two."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Literal

import torch

from orgatk.data.dataset import Image
from orgatk.models.segmenter import Segmenter
from orgatk.training.calibration import scores_at
from orgatk.training.step import ema_update, weights_of

log = logging.getLogger(__name__)

OVERFITTING_LEAD = 3.0
"""A teacher leads even a better student by a point or two of mAP on its own training images."""
BLEND_CREDIT = 1.0
"""What blending usually gains, in mAP, on images that neither model has seen."""
LEAST_AGREEMENT = 70.0
"""The F1 of a student against its teacher's finds, under which it has collapsed."""


def blended_if_no_worse(
    student: Segmenter, teacher: Segmenter, images: Sequence[Image], held_out: bool
) -> Segmenter:
    """The student with its weights halfway to the teacher's, or else as it is.

    A teacher fits its few labels too closely, and a student the errors in its pseudo-labels, so
    their mean is usually better than either. It is not if the teacher was barely trained.
    """
    blend = deepcopy(student)
    ema_update(weights_of(blend), weights_of(teacher), torch.tensor(0.5))
    if not images:
        return blend
    alone, blended = (scores_at(model, images)[1]["map"] for model in (student, blend))
    if blended < alone - (0 if held_out else BLEND_CREDIT):
        return student
    log.info("Blending the student with its teacher: mAP %.1f, from %.1f", blended, alone)
    return blend


def unless_collapsed(
    student: Segmenter, teacher: Segmenter, teachers_finds: Sequence[Image]
) -> Segmenter:
    """With no labels nothing can say that a student is better, only that it has gone astray."""
    if not any(image.objects for image in teachers_finds):
        return student
    scores = scores_at(student, teachers_finds, student.card.threshold)[1]
    if min(scores["f1"], scores["aji"] + 10) >= LEAST_AGREEMENT:
        log.info("The student agrees with its teacher at an F1 of %.0f", scores["f1"])
        return _chosen(student, "student", student.card.threshold)
    log.warning(
        "Keeping the teacher: the student agrees with it at an F1 of only %.0f. "
        "Label a few of these images, and train on those",
        scores["f1"],
    )
    return _chosen(teacher, "teacher", teacher.card.threshold)


def better_of(
    student: Segmenter, teacher: Segmenter, images: Sequence[Image], held_out: bool
) -> Segmenter:
    """`images` are those that the student's card has its scores on."""
    record = student.card.training
    ours = record.validation_scores if held_out else record.training_scores
    assert ours
    threshold, theirs = scores_at(teacher, images)
    student_wins = ours["map"] >= theirs["map"] - (0 if held_out else OVERFITTING_LEAD)
    log.info(
        "Keeping the %s: on the %s images, the student has %.1f mAP and the teacher %.1f",
        "student" if student_wins else "teacher",
        "validation" if held_out else "training",
        ours["map"],
        theirs["map"],
    )
    if student_wins:
        return _chosen(student, "student", student.card.threshold)
    return _chosen(teacher, "teacher", threshold)


def _chosen(model: Segmenter, role: Literal["student", "teacher"], threshold: float) -> Segmenter:
    model, record = deepcopy(model), replace(model.card.training, chosen=role)
    model.card = replace(model.card, threshold=threshold, training=record)
    return model

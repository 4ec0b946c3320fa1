"""Which model to hand back: the student, its teacher, or a blend of the two."""

import logging
from collections.abc import Sequence
from copy import deepcopy

from orgatk.data.dataset import Image
from orgatk.models.segmenter import Segmenter
from orgatk.training.calibration import calibrate_threshold, scores_at
from orgatk.training.loop import follow

log = logging.getLogger(__name__)

LEARNT_BY_HEART = 3.0
"""A teacher leads even a better student by a point or two of mAP on its own training images."""
BLEND_CREDIT = 1.0
"""What blending usually gains, in mAP, on images that neither model has seen."""
LEAST_AGREEMENT = 70.0
"""The F1 of a student against its teacher's finds, under which it has collapsed."""


def blend_if_no_worse(
    student: Segmenter, teacher: Segmenter, judges: Sequence[Image], held_out: bool
) -> None:
    """Move the student's weights halfway to the teacher's.

    A teacher fits its few labels too closely, and a student the errors in its pseudo-labels, so
    their mean is usually better than either. It is not if the teacher was barely trained.
    """
    if not judges:
        follow(student, teacher, 0.5)
        return
    blend = deepcopy(student)
    follow(blend, teacher, 0.5)
    alone, blended = (scores_at(model, judges)[1]["map"] for model in (student, blend))
    if blended >= alone - (0 if held_out else BLEND_CREDIT):
        student.load_state_dict(blend.state_dict())
        log.info("Blending the student with its teacher: mAP %.1f, from %.1f", blended, alone)


def unless_collapsed(student: Segmenter, teacher: Segmenter, census: Sequence[Image]) -> Segmenter:
    """With no labels nothing can say that a student is better, only that it has gone astray.

    `census` holds the teacher's finds.
    """
    if not any(image.objects for image in census):
        return student
    scores = scores_at(student, census, student.card.threshold)[1]
    sound = min(scores["f1"], scores["aji"] + 10) >= LEAST_AGREEMENT
    if sound:
        log.info("The student agrees with its teacher at an F1 of %.0f", scores["f1"])
    else:
        log.warning(
            "Keeping the teacher: the student agrees with it at an F1 of only %.0f. "
            "Label a few of these images, and train on those",
            scores["f1"],
        )
    chosen = student if sound else teacher
    chosen.card.notes["chosen"] = "student" if sound else "teacher"
    return chosen


def better_of(
    student: Segmenter, teacher: Segmenter, judges: Sequence[Image], held_out: bool
) -> Segmenter:
    where = "validation" if held_out else "training"
    ours = student.card.notes[f"{where}_scores"]["map"]
    theirs = calibrate_threshold(teacher, judges)["map"]
    name = "student" if ours >= theirs - (0 if held_out else LEARNT_BY_HEART) else "teacher"
    log.info(
        "Keeping the %s: on the %s images, the student has %.1f mAP and the teacher %.1f",
        *(name, where, ours, theirs),
    )
    chosen = student if name == "student" else teacher
    chosen.card.notes["chosen"] = name
    return chosen

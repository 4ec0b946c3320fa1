"""`train-teacher`, `train-student` and `train-gan`. Each resumes, or skips what is finished."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from orgatk import launch
from orgatk.builtin import default_start
from orgatk.curation.points import require_points
from orgatk.data.dataset import Dataset
from orgatk.errors import DivergedError, OrgatkError
from orgatk.formats.datasets import read_dataset, require
from orgatk.models.header import MODEL_SUFFIXES, read_header, work_of
from orgatk.models.loading import open_painter, open_segmenter
from orgatk.outputs.atomic import locked
from orgatk.pipeline import destination
from orgatk.resuming.checkpoint import Checkpoint
from orgatk.resuming.digest import digest
from orgatk.synthesis.sketch import sketching_of
from orgatk.training.schedule import Limit
from orgatk.training.settings import Settings

if TYPE_CHECKING:
    from orgatk.training.options import TrainingOptions

log = logging.getLogger(__name__)


def train_teacher(
    labels: Path,
    *,
    output: Path,
    settings: Settings,
    minutes: float | None = None,
    images: Path | None = None,
) -> None:
    limit, labeled = Limit(minutes, settings.steps), _read_labels(labels, images)
    if settings.points:
        require_points(labeled, settings.points)

    def train(options: "TrainingOptions") -> object:
        from orgatk.training import teacher

        return teacher.train_teacher(labeled, options)

    _train_and_save(train, "segmenter", output, settings, limit, labeled)


def train_student(
    labels: Path | None = None,
    *,
    output: Path,
    settings: Settings,
    minutes: float | None = None,
    teacher: Path | None = None,
    pseudo: Path | None = None,
    synthetic: Path | None = None,
    gan: Path | None = None,
    no_relabel: bool = False,
    keep_better: bool = False,
    no_unmix: bool = False,
    images: Path | None = None,
) -> None:
    limit, real = Limit(minutes, settings.steps), _read_labels(labels, images) if labels else None
    guessed, drawn = (_read_outlines(path) if path else None for path in (pseudo, synthetic))
    destination.check(output, MODEL_SUFFIXES, [teacher, gan])
    for model, kind in (teacher, "segmenter"), (gan, "generator"):
        if model:
            read_header(model, kind)

    def train(options: "TrainingOptions") -> object:
        from orgatk.training import student

        return student.train_student(
            real,
            options,
            teacher=open_segmenter(teacher, settings.device) if teacher else None,
            pseudo=guessed,
            synthetic=drawn,
            painter=open_painter(gan, settings.device) if gan else None,
            relabel=not no_relabel,
            unmix=not no_unmix,
            keep_better=keep_better,
        )

    inputs = real, guessed, drawn, teacher, gan, (no_relabel, no_unmix, keep_better)
    from_teacher = replace(settings, init=settings.init or teacher)
    _train_and_save(train, "segmenter", output, from_teacher, limit, *inputs)


def train_gan(
    contours: Path, *, output: Path, settings: Settings, minutes: float | None = None
) -> None:
    limit, dataset = Limit(minutes, settings.steps), _read_outlines(contours)

    def train(options: "TrainingOptions") -> object:
        from orgatk.training import gan

        return gan.train_gan(dataset, options)

    _train_and_save(train, "generator", output, settings, limit, dataset, sketching_of(dataset))


def _read_labels(path: Path, images: Path | None = None) -> Dataset:
    """Refuses a data set with no labels of people's."""
    dataset = read_dataset(path, images)
    dataset.labeled_part()
    return dataset


def _read_outlines(path: Path) -> Dataset:
    """Refuses a data set with no outlines at all."""
    dataset = read_dataset(path)
    dataset.outlined_part()
    return dataset


def _train_and_save(
    train: Callable[["TrainingOptions"], object],
    kind: str,
    output: Path,
    settings: Settings,
    limit: Limit,
    *inputs: object,
) -> None:
    """`kind` is the kind of model, and `inputs` is all else that the result depends on."""
    destination.check(output, MODEL_SUFFIXES, [settings.init, settings.weights])
    preset, start = settings.resolved_preset(kind), settings.init
    val = _read_labels(settings.val) if settings.val else None
    if kind == "segmenter" and not start:
        start = default_start(preset, settings.imagenet, settings.weights)
    if start:
        read_header(start, kind)
    recipe = preset, limit.minutes, limit.steps, settings.seed, settings.points, launch.processes()
    work = digest(*recipe, start, settings.weights and require(settings.weights), val, *inputs)
    checkpoint = Checkpoint(output, work, settings.force)
    with nullcontext() if launch.rank() else locked(output):
        if output.exists() and not settings.force:
            if work_of(output) != work:
                raise OrgatkError(
                    f"{output} exists. Give -o another name, or --force to replace it."
                )
            log.info("%s is finished, from these inputs. --force trains it again", output)
            return

        from orgatk.models.device import choose_device
        from orgatk.training.options import TrainingOptions

        options = TrainingOptions(
            preset,
            limit,
            settings.seed,
            choose_device(settings.device),
            val,
            settings.init,
            settings.weights,
            settings.points,
            checkpoint,
            settings.imagenet,
        )
        try:
            _save(train(options), output, work)
        except DivergedError as error:
            _save(error.last_good, checkpoint.last_good)
            raise OrgatkError(
                f"{error} The last good weights are in {checkpoint.last_good}. Try another --seed."
            ) from None
        if not launch.rank():
            checkpoint.remove()
    log.info("Wrote %s", output)


def _save(model: object, path: Path, work: str | None = None) -> None:
    from orgatk.models.model_file import save_segmenter
    from orgatk.models.segmenter import Segmenter
    from orgatk.synthesis.painter import Painter, save_painter

    if launch.rank():
        return
    command = launch.command_line.get()
    if isinstance(model, Painter):
        model.training_record = replace(model.training_record, command=command, work=work)
        save_painter(model, path)
    else:
        assert isinstance(model, Segmenter)
        record = replace(model.card.training, command=command, work=work)
        model.card = replace(model.card, training=record)
        save_segmenter(model, path)

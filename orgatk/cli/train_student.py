from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orgatk.cli import options as opt

if TYPE_CHECKING:
    from orgatk.training.options import TrainingOptions


def train_student(
    labels: Annotated[Path | None, opt.path_argument("LABELS", "Real, labelled images.")] = None,
    teacher: Annotated[
        Path | None,
        opt.path_option("--teacher", "FILE", "Where the student and the EMA teacher start."),
    ] = None,
    pseudo: Annotated[
        Path | None, opt.path_option("--pseudo", "FILE", "Images from `pseudo` or `unmix`.")
    ] = None,
    synthetic: Annotated[
        Path | None, opt.path_option("--synthetic", "FILE", "Images from `synth`.")
    ] = None,
    gan: Annotated[
        Path | None, opt.path_option("--gan", "FILE", "A generator, to draw images for new labels.")
    ] = None,
    output: opt.ModelOutputOpt = None,
    no_relabel: Annotated[
        bool, typer.Option("--no-relabel", help="Keep the pseudo-labels as they are given.")
    ] = False,
    keep_better: Annotated[
        bool, typer.Option("--keep-better", help="Save the teacher instead, if that scores better.")
    ] = False,
    no_unmix: opt.NoUnmixOpt = False,
    minutes: opt.MinutesOpt = None,
    steps: opt.StepsOpt = None,
    preset: opt.PresetOpt = None,
    arch: opt.ArchOpt = None,
    augment: opt.AugmentOpt = None,
    val: opt.ValOpt = None,
    init: opt.InitOpt = None,
    imagenet: opt.ImagenetOpt = False,
    weights: opt.WeightsOpt = None,
    force: opt.ForceOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Train on real, pseudo-labelled and synthetic images.

    Each source is optional. A moving average of the student, the EMA teacher, relabels the
    pseudo-labelled images as training goes on, and is the model that is saved, blended with
    --teacher unless that scores worse. With no labels to score it on, a student that has strayed
    far from --teacher gives way to that.
    """
    from orgatk.cli import destination
    from orgatk.cli.loading import open_painter, open_segmenter
    from orgatk.cli.training import Request, read_labels, read_outlines, train_and_save
    from orgatk.models.header import read_header
    from orgatk.training.schedule import Limit

    limit = Limit(minutes, steps)
    if not (first := labels or pseudo or synthetic):
        raise typer.BadParameter("give LABELS, --pseudo or --synthetic to train on.")
    real = read_labels(labels, images) if labels else None
    guessed, drawn = (read_outlines(path) if path else None for path in (pseudo, synthetic))
    path = destination.for_model(output, first, "student", [teacher, gan, init, weights])
    for model, kind in (teacher, "segmenter"), (gan, "generator"):
        if model:
            read_header(model, kind)

    def train(options: "TrainingOptions") -> object:
        from orgatk.training import student

        return student.train_student(
            real,
            options,
            teacher=open_segmenter(teacher, device) if teacher else None,
            pseudo=guessed,
            synthetic=drawn,
            painter=open_painter(gan, device) if gan else None,
            relabel=not no_relabel,
            unmix=not no_unmix,
            keep_better=keep_better,
        )

    common = path, limit, seed, device, force, preset, val, init or teacher
    request = Request("segmenter", *common, weights, arch, augment, imagenet=imagenet)
    switches = no_relabel, no_unmix, keep_better
    train_and_save(request, train, real, guessed, drawn, teacher, gan, switches)

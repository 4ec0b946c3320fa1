from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import beside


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
    from orgatk.pipeline import training
    from orgatk.training.settings import Settings

    if not (first := labels or pseudo or synthetic):
        raise typer.BadParameter("give LABELS, --pseudo or --synthetic to train on.")
    settings = Settings(
        steps=steps,
        preset=preset,
        arch=arch,
        augment=augment,
        val=val,
        init=init,
        imagenet=imagenet,
        weights=weights,
        force=force,
        seed=seed,
        device=device,
    )
    training.train_student(
        labels,
        output=output or beside(first, "student.safetensors"),
        settings=settings,
        minutes=minutes,
        teacher=teacher,
        pseudo=pseudo,
        synthetic=synthetic,
        gan=gan,
        no_relabel=no_relabel,
        keep_better=keep_better,
        no_unmix=no_unmix,
        images=images,
    )

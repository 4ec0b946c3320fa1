import time
from pathlib import Path
from typing import Annotated

import typer

from orgatk.choices import Strategy
from orgatk.cli import options as opt
from orgatk.cli.evaluate import print_scores
from orgatk.errors import SOME_UNREADABLE


def run(
    output: opt.FolderOpt,
    labels: Annotated[
        Path | None, opt.path_argument("LABELS", "Labelled images: COCO JSON or HDF5.")
    ] = None,
    unlabeled: Annotated[
        Path | None,
        opt.path_option("--unlabeled", "PATH", "Images with no labels: a folder or a data set."),
    ] = None,
    val: opt.ValOpt = None,
    test: Annotated[
        Path | None,
        opt.path_option("--test", "FILE", "Held-out labels, only to score the result on."),
    ] = None,
    minutes: Annotated[
        float | None, opt.minutes_option("Fit all the stages into this time.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train each model for this many steps.")
    ] = None,
    preset: opt.PresetOpt = None,
    arch: opt.ArchOpt = None,
    points: opt.PointsOpt = None,
    augment: opt.AugmentOpt = None,
    channel: opt.ChannelOpt = None,
    plane: opt.PlaneOpt = None,
    pattern: opt.StackPatternOpt = None,
    strategy: Annotated[
        Strategy | None,
        typer.Option(
            help="Synthesise the pseudo-labels' own layouts, with this Scaling, Rotation and "
            "Translation. Without it: crowded layouts, or S for the paper's preset."
        ),
    ] = None,
    no_unmix: opt.NoUnmixOpt = False,
    init: opt.InitOpt = None,
    imagenet: opt.ImagenetOpt = False,
    weights: opt.WeightsOpt = None,
    force: Annotated[
        bool, typer.Option("--force", help="Do every stage again, and keep no earlier model.")
    ] = False,
    skip_bad: opt.SkipBadOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    print_script: Annotated[
        bool, typer.Option("--print-script", help="Print the stages as a shell script, and stop.")
    ] = False,
) -> None:
    """Run every stage, from labels to a trained student.

    The result is DIR/student.safetensors, beside every stage's file. No picture of LABELS, --val
    or --test is used as an unlabelled one, whatever it is called. With --test or --val, it ends
    with the scores of the teacher and the student, and DIR/outlines.png.

    With no LABELS, it adapts the built-in model, or that of --init, to the --unlabeled images. If
    the student strays far from that model, the result is the model itself.

    Run again, it skips the stages whose inputs and settings are unchanged, and resumes the one
    that was stopped. A model that it has to train anew is first moved to DIR/replaced.
    """
    started = time.monotonic()
    from orgatk.pipeline import running
    from orgatk.pipeline.plan import Plan
    from orgatk.training.settings import Settings

    settings = Settings(
        steps=steps,
        preset=preset,
        arch=arch,
        points=points,
        augment=augment,
        val=val,
        init=init,
        imagenet=imagenet,
        weights=weights,
        force=force,
        seed=seed,
        device=device,
    )
    view = opt.view(channel, plane)
    plan = Plan(
        labels, output, unlabeled, test, minutes, settings, strategy, not no_unmix, view, pattern
    )
    if problem := plan.contradiction():
        raise typer.BadParameter(problem)
    if print_script:
        print(plan.script(), end="")
        return
    outcome = running.run(plan, started)
    if outcome.evaluations:
        print_scores(outcome.evaluations)
    if not (skip_bad or outcome.is_whole):
        raise typer.Exit(SOME_UNREADABLE)

import logging
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orgatk.choices import can_unmix
from orgatk.cli import options as opt

if TYPE_CHECKING:
    from orgatk.pipeline.stages import Plan

log = logging.getLogger(__name__)


def run(
    context: typer.Context,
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
    strategy: opt.StrategyOpt = "S",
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
    from orgatk.cli import destination
    from orgatk.errors import SOME_UNREADABLE
    from orgatk.models.header import read_header
    from orgatk.pipeline.execution import execute
    from orgatk.pipeline.preflight import check_inputs, contents_of
    from orgatk.pipeline.stages import Plan

    plan = Plan(
        labeled=labels,
        folder=output,
        unlabeled=unlabeled,
        val=val,
        test=test,
        minutes=minutes,
        steps=steps,
        seed=seed,
        device=device,
        preset=preset,
        init=init,
        imagenet=imagenet,
        weights=weights,
        strategy=strategy,
        unmix=not no_unmix,
        arch=arch or (read_header(init, "segmenter")["architecture"] if init else None),
        points=points,
        augment=augment,
        view=opt.view(channel, plane),
    )
    if not labels:
        _require_adaptable(plan)
    if not can_unmix(plan.arch) and unlabeled:
        log.info("DiskMask has no unmixing heads, so the unmix stage is skipped")
    if print_script:
        print(plan.script(), end="")
        return
    datasets = check_inputs(plan)
    inputs = [init, weights, *datasets, *datasets.values()]
    for stage in plan.stages():
        if stage.output:
            destination.checked(stage.output, {stage.output.suffix}, inputs)

    def announced(argv: list[str]) -> int:
        log.info("\n$ orgatk %s", shlex.join(argv))
        return context.obj(argv)

    status = execute(plan, announced, contents_of(plan, datasets), started, force)
    raise typer.Exit(0 if skip_bad and status == SOME_UNREADABLE else status)


def _require_adaptable(plan: "Plan") -> None:
    if not plan.unlabeled:
        raise typer.BadParameter("give LABELS, --unlabeled or both.")
    from_builtin = plan.preset in (None, "default") and can_unmix(plan.arch)
    if plan.imagenet or plan.weights or plan.points or not (plan.init or from_builtin):
        raise typer.BadParameter(
            "with no LABELS, only a trained model can be adapted: the built-in one, or that of "
            "--init. Leave out --imagenet, --weights, --points, --preset and --arch."
        )

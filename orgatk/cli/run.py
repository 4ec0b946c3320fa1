import logging
import shlex
import time
from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt

log = logging.getLogger(__name__)


def run(
    context: typer.Context,
    labels: Annotated[Path, opt.path_argument("LABELS", "Labelled images: COCO JSON or HDF5.")],
    output: opt.FolderOpt,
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
    strategy: opt.StrategyOpt = "S",
    no_unmix: opt.NoUnmixOpt = False,
    init: opt.InitOpt = None,
    weights: opt.WeightsOpt = None,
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
    """
    started = time.monotonic()
    from orgatk.cli import destination
    from orgatk.pipeline.preflight import check_inputs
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
        weights=weights,
        strategy=strategy,
        unmix=not no_unmix,
    )
    if print_script:
        print(plan.script(), end="")
        return
    inputs = [labels, unlabeled, val, test, init, weights, *check_inputs(plan)]
    for stage in plan.stages():
        if stage.output:
            destination.checked(stage.output, {stage.output.suffix}, inputs)

    def announced(argv: list[str]) -> int:
        log.info("\n$ orgatk %s", shlex.join(argv))
        return context.obj(argv)

    raise typer.Exit(plan.execute(announced, started))

from typing import Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import piped_or_beside


def augment(
    labels: opt.LabelsArg,
    strategy: opt.StrategyOpt = "S",
    crowds: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Instead, heap the outlines into N small, crowded layouts."
        ),
    ] = None,
    output: opt.OutputOpt = None,
    force: opt.ForceOpt = False,
    seed: opt.SeedOpt = 0,
    images: opt.ImagesOpt = None,
) -> None:
    """Scale, rotate or move each object on its own.

    Scales are 0.9 to 1.1, turns 0 to 360 degrees, and shifts 1 to 10 pixels on each axis. The
    result no longer matches the real images, and is for `synth` to draw from.
    """
    from orgatk.pipeline import synthesis

    output = output or piped_or_beside(labels, "augmented.json")
    synthesis.augment(
        labels,
        output=output,
        strategy=strategy,
        crowds=crowds,
        force=force,
        seed=seed,
        images=images,
    )

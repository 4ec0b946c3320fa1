from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import end_batch


def pick(
    sources: opt.ImagesArg,
    output: opt.FolderOpt,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=200, metavar="N", help="How many.")
    ] = 15,
    crop: Annotated[
        int | None, typer.Option(min=32, metavar="PX", help="Cut squares of this side.")
    ] = None,
    model: Annotated[
        Path | None,
        opt.path_option("--model", "FILE", "Choose among those that it is least sure of."),
    ] = None,
    channel: opt.ChannelOpt = None,
    plane: opt.PlaneOpt = None,
    pattern: opt.PatternOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Choose a few varied images or crops to label.

    They are spread over folders and wells, and leave out blank fields. Copies go to DIR, with
    picked.csv, which says where each came from.
    """
    from orgatk.pipeline import picking

    unreadable = picking.pick(
        *sources,
        output=output,
        count=count,
        crop=crop,
        model=model,
        view=opt.view(channel, plane),
        pattern=pattern,
        force=force,
        seed=seed,
        device=device,
        images=images,
    )
    end_batch(unreadable, skip_bad)

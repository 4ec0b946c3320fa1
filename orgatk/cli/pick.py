from pathlib import Path
from typing import Annotated

import typer

from orgatk.choices import DraftFormat
from orgatk.cli import options as opt
from orgatk.cli.results import end_batch


def pick(
    sources: opt.ImagesArg,
    output: opt.FolderOpt,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=200, metavar="N", help="How many, at most.")
    ] = 15,
    crop: Annotated[
        int | None,
        typer.Option(
            min=32, metavar="PX", help="Cut squares of this side. Without it: sized to the objects."
        ),
    ] = None,
    model: Annotated[
        Path | None,
        opt.path_option(
            "--model", "FILE", "Draft with this model, and choose what it is least sure of."
        ),
    ] = None,
    target: Annotated[
        DraftFormat, typer.Option("--to", help="The labelling tool that the drafts are for.")
    ] = "isat",
    no_draft: Annotated[
        bool, typer.Option("--no-draft", help="Write the images without the model's outlines.")
    ] = False,
    diameter: opt.DiameterOpt = None,
    channel: opt.ChannelOpt = None,
    plane: opt.PlaneOpt = None,
    pattern: opt.PatternOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Choose a few varied crops to label, and draft their outlines.

    They are spread over folders, wells and kinds of field, and are cut so that large organoids lie
    whole inside them. Small images stay whole. Each goes to DIR with the built-in model's outlines
    as a draft to correct, which is not trained on until it is edited or accepted. picked.csv says
    where each came from.
    """
    from orgatk.pipeline import picking

    unreadable = picking.pick(
        *sources,
        output=output,
        count=count,
        crop=crop,
        model=model,
        target=target,
        no_draft=no_draft,
        diameter=diameter,
        view=opt.view(channel, plane),
        pattern=pattern,
        force=force,
        seed=seed,
        device=device,
        images=images,
    )
    end_batch(unreadable, skip_bad)

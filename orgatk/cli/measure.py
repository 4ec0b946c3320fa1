from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import end_batch, piped_or_beside


def measure(
    labels: opt.LabelsArg,
    output: Annotated[
        Path | None,
        opt.output_option("FILE", "A .csv file. Without it: a pipe, or a file beside the input."),
    ] = None,
    per_image: Annotated[
        bool, typer.Option("--per-image", help="A row an image, empty ones included.")
    ] = False,
    by: Annotated[
        str | None,
        typer.Option(metavar="FIELDS", help="A row for each group of images, as in well,day."),
    ] = None,
    pattern: opt.PatternOpt = None,
    pixel_size: opt.PixelSizeOpt = None,
    exclude_border: Annotated[
        bool, typer.Option("--exclude-border", help="Leave out objects that touch the border.")
    ] = False,
    skip_bad: opt.SkipBadOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Write a table of each organoid's size, shape and brightness.

    Column names end in their unit: um where every image is calibrated or --pixel-size is given,
    and otherwise px. An image that is unreadable or unlabelled counts NA, never 0, and so does
    one that is full of something, but in which nothing was found.
    """
    from orgatk.pipeline import measuring

    if per_image and by:
        raise typer.BadParameter("give either --per-image or --by.")
    unreadable = measuring.measure(
        labels,
        output=output or piped_or_beside(labels, "csv"),
        per_image=per_image,
        by=[key.strip() for key in by.split(",")] if by else (),
        pattern=pattern,
        pixel_size=pixel_size,
        exclude_border=exclude_border,
        images=images,
    )
    end_batch(unreadable, skip_bad)

from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import filter_options, time_options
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
        typer.Option(
            metavar="FIELDS", help="A row for each group of images, as in well or compound,dose."
        ),
    ] = None,
    average: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMNS", help="Add these means to each image or group, as in buds,solidity."
        ),
    ] = None,
    pattern: opt.PatternOpt = None,
    layout: Annotated[
        Path | None,
        opt.path_option("--layout", "FILE", "What is in each well, as CSV or XLSX."),
    ] = None,
    times: time_options.TimesOpt = None,
    interval: time_options.IntervalOpt = None,
    pixel_size: opt.PixelSizeOpt = None,
    intensity_channel: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="Take mean_intensity from this channel, counted from 0."
        ),
    ] = None,
    intensity_plane: Annotated[
        str | None, opt.plane_option("That channel's plane. Without it: the one outlined.")
    ] = None,
    min_score: opt.MinScoreOpt = None,
    min_area: filter_options.MinAreaOpt = None,
    max_area: filter_options.MaxAreaOpt = None,
    min_focus: filter_options.MinFocusOpt = None,
    exclude_border: filter_options.ExcludeBorderOpt = False,
    largest: filter_options.LargestOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Write a table of each organoid's size, shape, lumen, buds, brightness and growth.

    Column names end in their unit: um where every image is calibrated or --pixel-size is given,
    and otherwise px. An image that is unreadable or unlabelled counts NA, never 0, and so does
    one that is full of something, but in which nothing was found. Time points are never summed.
    """
    from orgatk.analysis.filters import Filters
    from orgatk.analysis.survey import Stain
    from orgatk.pipeline import measuring

    if per_image and by:
        raise typer.BadParameter("give either --per-image or --by.")
    if average and not (per_image or by):
        raise typer.BadParameter("--average needs --per-image or --by.")
    if intensity_plane and intensity_channel is None:
        raise typer.BadParameter("--intensity-plane needs --intensity-channel.")
    plane = opt.view(intensity_channel, intensity_plane).plane
    filters = Filters(
        min_score=min_score,
        min_area=min_area,
        max_area=max_area,
        min_focus=min_focus,
        exclude_border=exclude_border,
        largest=largest,
    )
    unreadable = measuring.measure(
        labels,
        output=output or piped_or_beside(labels, "csv"),
        per_image=per_image,
        by=opt.items(by),
        averaged=opt.items(average),
        pattern=pattern,
        layout=layout,
        times=times,
        interval=interval,
        pixel_size=pixel_size,
        stain=None if intensity_channel is None else Stain(intensity_channel, plane),
        filters=filters,
        images=images,
    )
    end_batch(unreadable, skip_bad)

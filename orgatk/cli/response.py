from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import filter_options, time_options
from orgatk.cli import options as opt
from orgatk.cli.results import beside, end_batch
from orgatk.response.choices import Organoids, Quantity, Readout


def response(
    labels: opt.LabelsArg,
    output: Annotated[
        Path | None, opt.output_option("DIR", "The folder. Without it: one beside the input.")
    ] = None,
    layout: Annotated[
        Path | None,
        opt.path_option("--layout", "FILE", "Each well's compound and dose, as CSV or XLSX."),
    ] = None,
    pattern: opt.PatternOpt = None,
    control: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WELLS", help="Divide by the mean of these: A1,B1, or DMSO, or dose=0."
        ),
    ] = None,
    readout: Annotated[
        Readout,
        typer.Option(help="The area under a well's curve, its last point, or its last total."),
    ] = "auc",
    quantity: Annotated[Quantity, typer.Option(help="What is summed in each well.")] = "area",
    organoids: Annotated[
        Organoids,
        typer.Option(
            help="Measure growth on all, or on those followed from frame to frame. auto follows "
            "a model's finds, unless organoids die or appear."
        ),
    ] = "auto",
    by: Annotated[
        str | None,
        typer.Option(
            metavar="FIELDS",
            help="Fit each value of these apart, or none. Without it: a line or donor column.",
        ),
    ] = None,
    times: time_options.TimesOpt = None,
    interval: time_options.IntervalOpt = None,
    pixel_size: opt.PixelSizeOpt = None,
    min_score: opt.MinScoreOpt = None,
    min_area: filter_options.MinAreaOpt = None,
    max_area: filter_options.MaxAreaOpt = None,
    min_focus: filter_options.MinFocusOpt = None,
    exclude_border: filter_options.ExcludeBorderOpt = False,
    largest: filter_options.LargestOpt = False,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Give each well a growth curve, and each compound an EC50.

    A well's response is the area under its curve of organoid area, relative to the first time
    point. Writes wells.csv, timecourse.csv, curves.csv and SVG plots. Where the doses do not
    bracket a response, curves.csv says why, and has no EC50.
    """
    from orgatk.analysis.filters import Filters
    from orgatk.pipeline import response as pipeline
    from orgatk.response.assay import Protocol
    from orgatk.response.plots import summary

    filters = Filters(
        min_score=min_score,
        min_area=min_area,
        max_area=max_area,
        min_focus=min_focus,
        exclude_border=exclude_border,
        largest=largest,
    )
    protocol = Protocol(
        readout=readout,
        quantity=quantity,
        organoids=organoids,
        controls=opt.items(",".join(control or [])),
        by=None if by is None else [] if by == "none" else opt.items(by),
        filters=filters,
        pixel_size=pixel_size,
        times=times,
        interval=interval,
    )
    assay = pipeline.response(
        labels,
        output=output or beside(labels, "response"),
        layout=layout,
        pattern=pattern,
        protocol=protocol,
        force=force,
        images=images,
    )
    for curve in assay.curves:
        print(f"{curve.name}: {summary(curve)}")
    end_batch(assay.unreadable, skip_bad)

from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import beside, end_batch
from orgatk.cli.time_options import IntervalOpt, TimesOpt


def report(
    labels: opt.LabelsArg,
    output: Annotated[
        Path | None,
        opt.output_option(
            "PATH", "An .html file, or a folder for PNGs. Without it: beside LABELS."
        ),
    ] = None,
    truth: Annotated[
        Path | None, opt.path_option("--truth", "FILE", "Labels, to mark misses and false finds.")
    ] = None,
    min_score: opt.MinScoreOpt = None,
    pattern: opt.PatternOpt = None,
    times: TimesOpt = None,
    interval: IntervalOpt = None,
    layout: Annotated[
        Path | None, opt.path_option("--layout", "FILE", "The plate's layout, to group wells by.")
    ] = None,
    pixel_size: opt.PixelSizeOpt = None,
    full_size: Annotated[
        bool, typer.Option("--full-size", help="Shrink no picture, however large the page gets.")
    ] = False,
    no_ids: Annotated[bool, typer.Option("--no-ids", help="Leave the ids off the PNGs.")] = False,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Show outlines and tracks over their images, to check them by eye.

    The page is one file that opens offline, with the least certain images first. It has zoom, a
    threshold control, each object's numbers, charts and plate maps. A time-lapse also gets a time
    slider and growth curves. It marks what `unmix` changed, and shows the contours of a file from
    `contours` or `synth`.
    """
    from orgatk.pipeline import reporting

    unreadable = reporting.report(
        labels,
        output=output or beside(labels, "html"),
        truth=truth,
        min_score=min_score,
        pattern=pattern,
        times=times,
        interval=interval,
        layout=layout,
        pixel_size=pixel_size,
        full_size=full_size,
        ids=not no_ids,
        force=force,
        images=images,
    )
    end_batch(unreadable, skip_bad)

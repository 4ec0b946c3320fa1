import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt

log = logging.getLogger(__name__)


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
    from orgatk.analysis.tables import Tables
    from orgatk.cli import destination
    from orgatk.formats import csv_file
    from orgatk.formats.datasets import read_dataset

    if per_image and by:
        raise typer.BadParameter("give either --per-image or --by.")
    dataset = read_dataset(labels, images)
    path = destination.for_stream(output, labels, "csv", {".csv"}, [dataset])
    tables = Tables(dataset, pattern, pixel_size, exclude_border)
    if by:
        table = tables.per_group([key.strip() for key in by.split(",")])
    else:
        table = tables.per_image() if per_image else tables.per_object()
    if path:
        csv_file.write(path, *table)
        log.info("Wrote %s", path)
    else:
        csv_file.write_rows(sys.stdout, *table)
        sys.stdout.flush()
    destination.end_batch(tables.unreadable, skip_bad)

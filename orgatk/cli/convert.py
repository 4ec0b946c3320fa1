import re
from pathlib import Path
from typing import Annotated

import typer

from orgatk.choices import ExportFormat, SourceFormat
from orgatk.cli import options as opt
from orgatk.cli.results import beside, end_batch, piped_or_beside


def _a_size(text: str | None) -> str | None:
    if text and not re.fullmatch(r"\d+x\d+", text):
        raise typer.BadParameter("it must be a width and a height, such as 2048x1536.")
    return text


def convert(
    source: Annotated[
        Path, opt.path_argument("SOURCE", "A file or folder, or - for standard input.")
    ],
    output: Annotated[
        Path | None, opt.output_option("PATH", "A .json or .h5 file, or with --to a folder.")
    ] = None,
    target: Annotated[
        ExportFormat | None, typer.Option("--to", help="Write a labelling tool's files.")
    ] = None,
    source_format: Annotated[
        SourceFormat | None, typer.Option("--from", help="The format, where there is doubt.")
    ] = None,
    images: Annotated[
        Path | None,
        opt.path_option("--images", "PATH", "The images, or for a results list its COCO file."),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="WxH", callback=_a_size, help="Where neither labels nor image give it."
        ),
    ] = None,
    channel: opt.ChannelOpt = None,
    plane: opt.PlaneOpt = None,
    empty: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="These images hold no objects. Repeatable."),
    ] = None,
    min_score: opt.MinScoreOpt = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Take a model's finds as labels, edited or not.")
    ] = False,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
) -> None:
    """Read a labelling tool's files, or write them.

    Reads ISAT, LabelMe, COCO and its results lists, YOLO-seg, Label Studio, ImageJ ROIs, QuPath
    GeoJSON, label images, binary masks, one mask a file (--from masks) or page, HDF5, and plain
    images. Writes COCO JSON, or HDF5 with the image files inside it. --to writes a folder to
    correct predictions in, with a copy of each image.
    """
    from orgatk.pipeline import converting

    width, height = map(int, (size or "0x0").split("x"))
    usual = beside(source, target) if target else piped_or_beside(source, "coco.json")
    unreadable = converting.convert(
        source,
        output=output or usual,
        target=target,
        source_format=source_format,
        images=images,
        size=(height, width) if size else None,
        view=opt.view(channel, plane),
        empty=empty or (),
        min_score=min_score,
        accept=accept,
        force=force,
    )
    end_batch(unreadable, skip_bad)

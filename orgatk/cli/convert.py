import logging
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orgatk.choices import ExportFormat, SourceFormat
from orgatk.cli import options as opt

if TYPE_CHECKING:
    from orgatk.data.dataset import Dataset

log = logging.getLogger(__name__)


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
    from dataclasses import replace

    from orgatk.cli import destination
    from orgatk.formats.tools.exporting import export
    from orgatk.formats.tools.importing import Hints
    from orgatk.formats.tools.recognise import read_any

    width, height = map(int, (size or "0x0").split("x"))
    stated = (height, width) if size else None
    hints = Hints(images, opt.view(channel, plane), stated, accept, source_format == "masks")
    dataset, recognised = read_any(source, hints, source_format)
    dataset = (dataset.accepted() if accept else dataset).with_empty(empty or ())
    _describe(dataset, recognised, images)
    if target:
        folder = output or destination.beside(source, target)
        written = export(dataset, target, folder, force)
        log.info(
            "Wrote %d objects of %d images to %s", len(written.objects), len(written.images), folder
        )
        return
    path = destination.for_dataset(output, [source], "coco", [dataset], force)
    if path and not (dataset.root and dataset.root.is_dir()):
        dataset = replace(dataset, root=None)  # The new file gets images of its own.
    destination.emit_batch(dataset, path, skip_bad=skip_bad)


def _describe(dataset: "Dataset", recognised: str, images: Path | None) -> None:
    from contextlib import suppress

    from orgatk.errors import UnreadableImageError

    with suppress(UnreadableImageError):  # A stack that needs --plane is refused now, not later.
        next((image.read() for image in dataset.images if image.pixels), None)
    outlined = sum(image.is_outlined for image in dataset.images)
    regions = sum(i.ignored for image in dataset.images for i in image.instances)
    log.info(
        "Read %s as %s: %d objects%s; %d of %d images have labels",
        *(dataset.name, recognised, len(dataset.objects)),
        *(f" and {regions} ignored regions" if regions else "", outlined, len(dataset.images)),
    )
    counts = Counter(instance.category for instance in dataset.objects)
    if classes := [f"{c.name!r} ({counts[c.id]})" for c in dataset.used_categories()]:
        log.info("Classes: %s", ", ".join(classes))
    if (root := dataset.root) and root.is_dir():
        missing = [i.name for i in dataset.images if i.pixels and not (root / i.name).exists()]
        if missing:
            remedy = f"They are not in {images}" if images else "Give --images DIR"
            log.warning("%d images are missing, such as %s. %s", len(missing), missing[0], remedy)

import logging
from pathlib import Path
from typing import Annotated

import typer

from orgatk.choices import SourceFormat
from orgatk.cli.options import ImagesOpt, OutputOpt, path_argument

log = logging.getLogger(__name__)


def convert(
    source: Annotated[Path, path_argument("SOURCE", "A file or folder, or - for standard input.")],
    output: OutputOpt = None,
    images: ImagesOpt = None,
    source_format: Annotated[
        SourceFormat | None, typer.Option("--from", help="The format, where it is not recognised.")
    ] = None,
) -> None:
    """Turn labels or images into COCO JSON or HDF5.

    Reads COCO, HDF5, ISAT, label images, and folders of images with no labels. HDF5 holds the
    image files inside it; converting it to JSON puts them back beside the JSON file.
    """
    from dataclasses import replace

    from orgatk.cli import destination
    from orgatk.data.dataset import Status
    from orgatk.formats.recognise import read_any

    dataset, recognised = read_any(source, images, source_format)
    path = destination.for_dataset(output, source, "coco", [dataset])
    counts = len(dataset.with_status(Status.LABELED).images), len(dataset.images)
    log.info("Read %s as %s: %d of %d images have labels", dataset.name, recognised, *counts)
    if (root := dataset.root) and root.is_dir():
        if missing := [i.name for i in dataset.images if i.pixels and not (root / i.name).exists()]:
            log.warning(
                "%d images are missing, such as %s. Give --images DIR", len(missing), missing[0]
            )
    elif path:
        dataset = replace(dataset, root=None)  # The new file gets images of its own.
    destination.emit_batch(dataset, path)

import logging
from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt

log = logging.getLogger(__name__)
PAGE_SUFFIXES = {".html", ".htm"}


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
    pattern: opt.PatternOpt = None,
    pixel_size: opt.PixelSizeOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Show outlines over their images, to check them by eye.

    The page is one file that opens offline. It has each object's numbers on hover, size
    distributions, a map of each plate, and the least certain images first. It marks what `unmix`
    changed, and shows the contours of a file from `contours` or `synth`.
    """
    from orgatk.analysis.report import write_overlays, write_page
    from orgatk.cli import destination
    from orgatk.formats.datasets import read_dataset

    dataset, true = read_dataset(labels, images), read_dataset(truth) if truth else None
    dataset.require_outlines()
    dataset.require_some_readable()
    output = output or destination.beside(labels, "html")
    if output.is_dir() or not output.suffix:
        unreadable = write_overlays(dataset, output, true, force)
    else:
        path = destination.checked(output, PAGE_SUFFIXES, [labels, truth, dataset])
        unreadable = write_page(dataset, path, true, pattern, pixel_size)
    log.info("Wrote %s", output)
    destination.end_batch(unreadable, skip_bad)

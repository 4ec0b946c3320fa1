"""`report`: a page, or a folder of pictures, to check outlines by."""

import logging
import re
from pathlib import Path

from orgatk.analysis.report import write_overlays, write_page
from orgatk.formats.datasets import read_dataset
from orgatk.pipeline import destination

log = logging.getLogger(__name__)
PAGE_SUFFIXES = {".html", ".htm"}


def report(
    labels: Path,
    *,
    output: Path,
    truth: Path | None = None,
    pattern: re.Pattern[str] | None = None,
    pixel_size: float | None = None,
    force: bool = False,
    images: Path | None = None,
) -> list[str]:
    """Returns the names of the images that could not be read."""
    dataset, true = read_dataset(labels, images), read_dataset(truth) if truth else None
    dataset.require_outlines()
    dataset.require_some_readable()
    if output.is_dir() or not output.suffix:
        unreadable = write_overlays(dataset, output, true, force)
    else:
        destination.check(output, PAGE_SUFFIXES, [labels, truth, dataset])
        unreadable = write_page(dataset, output, true, pattern, pixel_size)
    log.info("Wrote %s", output)
    return unreadable

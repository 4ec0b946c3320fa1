"""`measure`: a table of objects, images or groups of images."""

import logging
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from orgatk.analysis.tables import Tables
from orgatk.choices import PIPE
from orgatk.formats import csv_file
from orgatk.formats.datasets import read_dataset
from orgatk.pipeline import destination

log = logging.getLogger(__name__)


def measure(
    labels: Path,
    *,
    output: Path,
    per_image: bool = False,
    by: Sequence[str] = (),
    pattern: re.Pattern[str] | None = None,
    pixel_size: float | None = None,
    exclude_border: bool = False,
    images: Path | None = None,
) -> list[str]:
    """Returns the names of the images that could not be read."""
    dataset = read_dataset(labels, images)
    if output != PIPE:
        destination.check(output, {".csv"}, [labels, dataset])
    tables = Tables(dataset, pattern, pixel_size, exclude_border)
    table = tables.per_group(by) if by else tables.per_image() if per_image else tables.per_object()
    if output == PIPE:
        csv_file.write_rows(sys.stdout, *table)
        sys.stdout.flush()
    else:
        csv_file.write(output, *table)
        log.info("Wrote %s", output)
    return tables.unreadable

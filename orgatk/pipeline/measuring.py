"""`measure`: a table of objects, images or groups of images."""

import logging
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from orgatk.analysis import tables
from orgatk.analysis.filters import NO_FILTERS, Filters
from orgatk.analysis.metadata import Experiment
from orgatk.analysis.survey import Stain, Survey
from orgatk.choices import PIPE
from orgatk.formats import csv_file
from orgatk.formats.datasets import read_dataset
from orgatk.formats.layout import read_layout
from orgatk.pipeline import destination

log = logging.getLogger(__name__)


def measure(
    labels: Path,
    *,
    output: Path,
    per_image: bool = False,
    by: Sequence[str] = (),
    averaged: Sequence[str] = (),
    pattern: re.Pattern[str] | None = None,
    layout: Path | None = None,
    times: str | None = None,
    interval: str | None = None,
    pixel_size: float | None = None,
    stain: Stain | None = None,
    filters: Filters = NO_FILTERS,
    images: Path | None = None,
) -> list[str]:
    """Returns the names of the images that could not be read."""
    dataset = read_dataset(labels, images)
    if output != PIPE:
        destination.check(output, {".csv"}, [labels, dataset, layout])
    plate = read_layout(layout) if layout else None
    experiment = Experiment(pattern=pattern, layout=plate, times=times, interval=interval)
    survey = Survey(dataset, experiment, filters, pixel_size, stain)
    log.info("%s", survey.scale)
    averaged = [*averaged, "mean_intensity"] if stain else averaged
    if by:
        table = tables.per_group(survey, by, averaged)
    else:
        table = tables.per_image(survey, averaged) if per_image else tables.per_object(survey)
    if output == PIPE:
        csv_file.write_rows(sys.stdout, *table)
        sys.stdout.flush()
    else:
        csv_file.write(output, *table)
        log.info("Wrote %s", output)
    return survey.report_unreadable()

"""`report`: a page, or a folder of pictures, to check outlines and tracks by."""

import logging
import re
from pathlib import Path

from orgatk.analysis.scale import Scale
from orgatk.curation.series import has_time, pattern_for, with_moments
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.formats.datasets import read_dataset
from orgatk.formats.layout import read_layout
from orgatk.pipeline import destination
from orgatk.report.curves import curves_of
from orgatk.report.overlays import write_overlays
from orgatk.report.page import write_page
from orgatk.report.places import places_of, without_strays
from orgatk.report.review import Reviews

log = logging.getLogger(__name__)
PAGE_SUFFIXES = {".html", ".htm"}


def report(
    labels: Path,
    *,
    output: Path,
    truth: Path | None = None,
    min_score: float | None = None,
    pattern: re.Pattern[str] | None = None,
    times: str | None = None,
    interval: str | None = None,
    layout: Path | None = None,
    pixel_size: float | None = None,
    full_size: bool = False,
    ids: bool = True,
    force: bool = False,
    images: Path | None = None,
) -> list[str]:
    """Returns the names of the images that could not be read."""
    dataset, true = read_dataset(labels, images), read_dataset(truth) if truth else None
    dataset.require_outlines()
    dataset.require_some_readable()
    if output.is_dir() or not output.suffix:
        unreadable = write_overlays(Reviews.of(dataset, true, min_score), output, ids, force)
    else:
        destination.check(output, PAGE_SUFFIXES, [labels, truth, layout, dataset])
        pattern, plan = pattern_for(dataset, pattern), read_layout(layout) if layout else None
        reviews = Reviews.of(_timed(dataset, pattern, times, interval), true, min_score)
        places = places_of(reviews.dataset.images, pattern, plan)
        scale = Scale.of(dataset.images, pixel_size)
        curves = curves_of(reviews, pattern, scale)
        unreadable = write_page(reviews, places, curves, scale, output, full_size)
    log.info("Wrote %s", output)
    return unreadable


def _timed(
    dataset: Dataset, pattern: re.Pattern[str] | None, times: str | None, interval: str | None
) -> Dataset:
    """With moments where there are any. Images that make no time-lapse are still worth seeing."""
    is_asked_for = bool(times or interval)
    if not (is_asked_for or has_time(dataset, pattern)):
        return dataset
    named = dataset.with_images(without_strays(dataset.images, pattern))
    try:
        timed = with_moments(named, pattern, times, interval)
    except OrgatkError as error:
        if is_asked_for:
            raise
        log.warning("The report has no time slider. %s", error)
        return dataset
    moved = dict(zip(named.images, timed.images, strict=True))
    return timed.with_images(moved.get(image, image) for image in dataset.images)

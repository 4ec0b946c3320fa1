"""Which images make up each well's curve. The page sums them, at whatever threshold is chosen."""

import logging
import re
from collections.abc import Mapping

from orgatk.analysis.scale import Scale
from orgatk.curation.fields import fields_of
from orgatk.data.dataset import Image
from orgatk.errors import OrgatkError
from orgatk.report.entries import Entry
from orgatk.report.review import Reviews
from orgatk.response.wells import Well, well_curves

log = logging.getLogger(__name__)


def curves_of(reviews: Reviews, pattern: re.Pattern[str] | None, scale: Scale) -> list[Entry]:
    """The wells, time points and gaps are those of `orgatk response`."""
    indices = {review.counted: n for n, review in enumerate(reviews.each) if review.image.moment}
    if not indices:
        return []
    timed = reviews.dataset.with_images(indices)
    try:
        wells = well_curves(timed, fields_of(timed.images, pattern), scale)
    except OrgatkError as error:
        log.warning("The report has no curves of wells. %s", error)
        return []
    return [_curve(well, indices) for well in wells]


def _curve(well: Well, indices: Mapping[Image, int]) -> Entry:
    points = [
        {"time": time, "images": [indices[image] for image in images if image], "problem": problem}
        for time, images, problem in zip(
            well.times.tolist(), well.images, well.problems, strict=True
        )
    ]
    return {"name": well.name, "points": points}

"""Which images make up each well's curve. The page sums them, at whatever threshold is chosen."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from orgatk.analysis.scale import Scale
from orgatk.curation.fields import fields_of
from orgatk.errors import OrgatkError
from orgatk.formats.layout import well_key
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
    fields = fields_of(timed.images, pattern)
    try:
        wells = well_curves(timed, fields, scale)
    except OrgatkError as error:
        log.warning("The report has no curves of wells. %s", error)
        return []
    members = defaultdict(list)
    for (image, index), own in zip(indices.items(), fields, strict=True):
        assert image.moment
        key = well_key(own.get("well") or image.moment.series, own.get("plate", ""))
        members[key].append((image.moment.time, index))
    return [_curve(well, members[well_key(well.well, well.plate)]) for well in wells]


def _curve(well: Well, members: Sequence[tuple[float, int]]) -> Entry:
    """`members` are the time and the index of each of its images."""
    reach = min(np.diff(well.times), default=0) / 2
    points = [
        {
            "time": time,
            "images": [index for taken, index in members if time <= taken <= time + reach],
            "problem": problem,
        }
        for time, problem in zip(well.times.tolist(), well.problems, strict=True)
    ]
    return {"name": well.name, "points": points}

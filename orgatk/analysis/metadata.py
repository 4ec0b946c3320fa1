"""What is known of each image apart from its pixels: its well, its time, its treatment."""

import logging
import re
from dataclasses import dataclass, field
from typing import Any

from orgatk.curation.fields import fields_of
from orgatk.curation.series import has_time, pattern_for, with_moments
from orgatk.data.dataset import Dataset, Image
from orgatk.errors import OrgatkError
from orgatk.formats.layout import Layout

log = logging.getLogger(__name__)
Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """What the user has said of the images."""

    pattern: re.Pattern[str] | None = None
    """Without it, the one that the data set records."""
    layout: Layout | None = None
    times: str | None = None
    interval: str | None = None


@dataclass(frozen=True, eq=False)
class Metadata:
    dataset: Dataset
    """With moments, if it is a time-lapse."""
    pattern: re.Pattern[str] | None
    rows: dict[Image, Row] = field(repr=False)
    """The columns that name each image in a table. All have the same keys."""

    @classmethod
    def of(cls, dataset: Dataset, experiment: Experiment, taken: set[str]) -> "Metadata":
        """`taken` are the names of the table's other columns."""
        pattern = pattern_for(dataset, experiment.pattern)
        fields = fields_of(dataset.images, pattern)
        dataset = _timed(dataset, experiment)
        places = _stated([_place_in_file(image) for image in dataset.images])
        times = _stated([_time(image, dataset.provenance.time_unit) for image in dataset.images])
        if clashes := {"image", *taken, *places[0]} & fields[0].keys():
            raise OrgatkError(f"The table has a column {min(clashes)} already. Rename that group.")
        rows = [
            {"image": image.name} | place | own | time
            for image, place, own, time in zip(dataset.images, places, fields, times, strict=True)
        ]
        if experiment.layout:
            taken = taken | rows[0].keys()
            for row, listed in zip(rows, experiment.layout.join(fields), strict=True):
                row |= {f"layout_{key}" if key in taken else key: v for key, v in listed.items()}
        return cls(dataset, pattern, dict(zip(dataset.images, rows, strict=True)))

    @property
    def columns(self) -> list[str]:
        return list(next(iter(self.rows.values())))


def _timed(dataset: Dataset, experiment: Experiment) -> Dataset:
    """Images that make no proper series can still be measured, each on its own."""
    if experiment.times or experiment.interval:
        return with_moments(dataset, experiment.pattern, experiment.times, experiment.interval)
    try:
        if has_time(dataset, experiment.pattern):
            return with_moments(dataset, experiment.pattern)
    except OrgatkError as error:
        log.warning("The images are not taken for a time-lapse. %s", error)
    return dataset


def _place_in_file(image: Image) -> Row:
    return {"frame": image.view.time, "channel": image.view.channel, "plane": image.view.plane}


def _time(image: Image, unit: str | None) -> Row:
    if moment := image.moment:
        return {"time": moment.time, "time_unit": unit}
    return {"time": None, "time_unit": None}


def _stated(rows: list[Row]) -> list[Row]:
    """Without the columns that are empty throughout."""
    keys = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    return [{key: row[key] for key in keys} for row in rows]

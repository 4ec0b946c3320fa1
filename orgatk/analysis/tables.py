"""Measurements as tables: a row an object, an image or a group of images."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from orgatk.analysis.grouping import grouping_keys, groups_of, has_replicates, wells_of
from orgatk.analysis.metadata import Row
from orgatk.analysis.summaries import Summaries
from orgatk.analysis.survey import Survey
from orgatk.data.dataset import Image
from orgatk.formats.csv_file import Block
from orgatk.progress import track
from orgatk.sources.joining import unjoined_planes

log = logging.getLogger(__name__)
Table = tuple[list[str], Iterator[Row]]
ROWS_AT_ONCE = 4096
"""As Python's numbers, a large image's whole table would take much memory."""


def per_object(survey: Survey) -> Table:
    _warn_of_planes(survey)
    return [*survey.metadata.columns, *survey.columns], _object_rows(survey)


def per_image(survey: Survey, averaged: Sequence[str] = ()) -> Table:
    """`averaged` are columns of `per_object`, of which each row gets its objects' mean."""
    _warn_of_planes(survey)
    summaries = Summaries(survey, False, averaged)
    rows = [
        label
        | {"status": _status(survey.counted[image])}
        | summaries.totals([image])
        | {"unexplained_share": image.unexplained}
        for image, label in survey.metadata.rows.items()
    ]
    return _table(rows, survey, "unexplained_share")


def per_group(survey: Survey, by: Sequence[str], averaged: Sequence[str] = ()) -> Table:
    """A group that may hold several wells also gets the mean and spread of their totals."""
    metadata = survey.metadata
    keys = grouping_keys(by, metadata)
    groups = groups_of(metadata, [key for key in keys if key != "category"])
    wells = [
        wells_of(group, metadata) if has_replicates(keys, metadata) else [] for group in groups
    ]
    sites = any(len(well) > 1 for each in wells for well in each)
    if any(len(set(map(len, each))) > 1 for each in wells):
        log.warning(
            "Some replicate wells differ in their number of images. See the _per_image means"
        )
    summaries, rows = Summaries(survey, "category" in keys, averaged), []
    for images, replicates in zip(groups, wells, strict=True):
        counted = [survey.counted[image] for image in images]
        for kind in summaries.classes:
            label = metadata.rows[images[0]] | {"category": kind}
            rows.append(
                {key: label[key] for key in keys}
                | {"images": len(images)}
                | {"uncounted_images": sum(not image.is_outlined for image in counted)}
                | summaries.totals(images, kind)
                | {"unexplained_images": sum(image.is_unexplained for image in counted)}
                | (summaries.over_wells(replicates, kind, sites) if replicates else {})
            )
    return _table(rows, survey, "unexplained_images")


def _object_rows(survey: Survey) -> Iterator[Row]:
    for image in track(survey.images, "Measuring"):
        label, columns = survey.metadata.rows[image], survey.measurements(image)
        for start in range(0, len(columns["id"]), ROWS_AT_ONCE):
            part = {name: values[start : start + ROWS_AT_ONCE] for name, values in columns.items()}
            yield Block(
                {key: np.full(len(part["id"]), v, object) for key, v in label.items()} | part
            )


def _table(rows: list[Row], survey: Survey, of_a_model: str) -> Table:
    """The column `of_a_model` is left out for people's labels."""
    is_predicted = any(image.unexplained is not None for image in survey.images)
    return [name for name in rows[0] if is_predicted or name != of_a_model], iter(rows)


def _warn_of_planes(survey: Survey) -> None:
    if problem := unjoined_planes(survey.images, survey.metadata.pattern):
        log.warning("%s", problem)


def _status(image: Image) -> str:
    if image.is_unexplained:
        return "unexplained"
    return "counted" if image.is_outlined else image.status.value

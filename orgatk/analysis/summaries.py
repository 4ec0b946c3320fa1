"""The numbers of a row that stands for an image or a group of images."""

import statistics
from collections.abc import Sequence

import numpy as np

from orgatk.analysis.grouping import first_images
from orgatk.analysis.metadata import Row
from orgatk.analysis.survey import Survey
from orgatk.analysis.totals import Contents, area_fold, sum_columns, totals_of
from orgatk.data.dataset import Image
from orgatk.errors import OrgatkError
from orgatk.geometry.sheets import table_of
from orgatk.progress import track

NOT_NUMBERS = "id", "category", "track", "track_start", "events"
TRACK_FOLD = "track_area_fold"
"""The mean of the organoids' own `area_fold`, whose name a row's summed area has taken."""


class Summaries:
    def __init__(self, survey: Survey, by_class: bool, averaged: Sequence[str]) -> None:
        """`averaged` are the measurements of which a row gets its objects' mean."""
        numbers = [name for name in survey.columns if name not in NOT_NUMBERS]
        if unknown := [name for name in averaged if name not in numbers]:
            raise OrgatkError(f"--average {unknown[0]}: it must be one of {', '.join(numbers)}.")
        self.survey, self.averaged = survey, averaged
        self.classes = list(dict.fromkeys(survey.class_names.values())) if by_class else [None]
        self._firsts = first_images(survey.metadata)
        self._contents = {i: self._contents_of(i) for i in track(survey.images, "Measuring")}

    def totals(self, images: Sequence[Image], kind: str | None = None) -> Row:
        """Of one class, or with None of all."""
        parts = [self._contents[image][kind] for image in images]
        row = totals_of(parts, self.survey.scale.unit)
        if self._firsts:
            firsts = [self._contents[first][kind] for i in images if (first := self._firsts.get(i))]
            row["area_fold"] = area_fold(parts, firsts)
        return row

    def over_wells(self, wells: Sequence[Sequence[Image]], kind: str | None, sites: bool) -> Row:
        """The mean and standard deviation of the totals of replicate wells.

        A well with an image that is unreadable, unlabelled or unexplained is left out. With
        `sites`, sums are also given for one image, which is all that wells with unlike numbers of
        images can be compared by.
        """
        sure = [well for well in wells if all(self._contents[i][kind].is_sure for i in well)]
        totals = [self.totals(well, kind) for well in sure]
        values = {name: [each[name] for each in totals] for name in self.totals(wells[0], kind)}
        for name in sum_columns(self.survey.scale.unit) if sites else ():
            pairs = zip(values[name], sure, strict=True)
            values[f"{name}_per_image"] = [total / len(well) for total, well in pairs]
            if len(set(map(len, sure))) > 1:
                values[name] = []
        row: Row = {"wells": len(sure), "uncounted_wells": len(wells) - len(sure)}
        for name, each in values.items():
            known = [value for value in each if value is not None]
            row[f"{name}_mean"] = statistics.fmean(known) if known else None
            row[f"{name}_sd"] = statistics.stdev(known) if len(known) > 1 else None
        return row

    def _contents_of(self, image: Image) -> dict[str | None, Contents]:
        counted, names = self.survey.counted[image], self.survey.class_names
        columns = self.survey.measurements(image) if self.averaged else {}
        contents = {}
        for kind in self.classes:
            members = [
                n for n, i in enumerate(counted.objects) if kind in (None, names[i.category])
            ]
            averaged: dict[str, np.ndarray] = {
                TRACK_FOLD if name == "area_fold" else name: columns[name][members].astype(float)
                for name in self.averaged
            }
            masks = table_of([counted.objects[index] for index in members], image)
            contents[kind] = Contents.of(counted, masks, self.survey.scale, averaged)
        return contents

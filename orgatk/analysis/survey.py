"""The objects of a data set that count, and their numbers, an image at a time."""

import logging
from dataclasses import dataclass

import numpy as np

from orgatk.analysis.filters import Filters
from orgatk.analysis.growth import TRACK_COLUMNS, Growth
from orgatk.analysis.measurements import Columns, column_names, measurements_of
from orgatk.analysis.metadata import Experiment, Metadata
from orgatk.analysis.scale import Scale
from orgatk.analysis.totals import total_columns
from orgatk.data.dataset import Dataset, Image
from orgatk.errors import UnreadableImageError
from orgatk.sources.channels import other_channel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stain:
    """The channel that `mean_intensity` is taken from, and on a stack its plane or projection."""

    channel: int
    plane: int | str | None = None


class Survey:
    """An object is measured among all its neighbours, so no filter changes its numbers."""

    def __init__(
        self,
        dataset: Dataset,
        experiment: Experiment,
        filters: Filters,
        pixel_size: float | None = None,
        stain: Stain | None = None,
    ) -> None:
        dataset.require_outlines()
        self.scale, self.stain = Scale.of(dataset.images, pixel_size), stain
        is_tracked = any(instance.track for instance in dataset.objects)
        tracked = TRACK_COLUMNS if is_tracked else ()
        self.columns = ["id", "category", "score", *tracked, *column_names(self.scale.unit)]
        taken = {*self.columns, *total_columns(self.scale.unit), "area_fold", "status", "images"}
        self.metadata = Metadata.of(filters.scored(dataset), experiment, taken)
        self.images = self.metadata.dataset.images
        self.class_names = {category.id: category.name for category in dataset.categories}
        kept = filters.sifted(self.metadata.dataset, self.scale)
        self.counted = dict(zip(self.images, kept.images, strict=True))
        """Each image with only the objects that pass the filters."""
        self._growth = Growth(self.images, self.scale, filters.exclude_border) if tracked else None
        self._unreadable, self._read_any = kept.unreadable, False
        self._lost: list[tuple[str, UnreadableImageError]] = []

    def measurements(self, image: Image) -> Columns:
        """Each of `columns`, with an entry for each object of `counted[image]`."""
        objects, counted = image.objects, set(self.counted[image].objects)
        if not counted:
            return {name: np.empty(0) for name in self.columns}
        pixels, stain = self._pictures(image)
        columns = {
            "id": np.array([instance.id for instance in objects]),
            "category": np.array([self.class_names[i.category] for i in objects], object),
            "score": np.array([instance.score for instance in objects], float),
            **(self._growth.columns(image) if self._growth else {}),
            **measurements_of(image, pixels, self.scale.pixel_size(image), stain),
        }
        if self.stain and stain is None:
            columns["mean_intensity"][:] = np.nan
        passes = np.array([instance in counted for instance in objects])
        return {name: values[passes] for name, values in columns.items()}

    def report_unreadable(self) -> list[str]:
        """Says why some pictures could not be measured, and names the images at fault."""
        if self._lost:
            log.warning("%d images have no intensity. %s", len(self._lost), self._lost[0][1])
        # Labels that come with no images at all are not at fault.
        at_fault = self._lost if self._read_any or self.stain else []
        return self._unreadable + [name for name, _ in at_fault]

    def _pictures(self, image: Image) -> tuple[np.ndarray | None, np.ndarray | None]:
        pixels = stain = None
        try:
            if image.pixels:
                pixels, self._read_any = image.read(), True
            if self.stain:
                stain = other_channel(image, self.stain.channel, self.stain.plane)
        except UnreadableImageError as error:
            self._lost.append((image.title, error))
        return pixels, stain

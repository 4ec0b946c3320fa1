"""Which objects count."""

import logging
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from orgatk.analysis.measurements import focus_of, touch_border
from orgatk.analysis.scale import Scale
from orgatk.data.dataset import Dataset, Image, Status
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.progress import track

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Filters:
    min_score: float | None = None
    """In place of the data set's threshold."""
    min_area: float | None = None
    max_area: float | None = None
    """In the scale's unit."""
    min_focus: float | None = None
    exclude_border: bool = False
    largest: bool = False
    """Of the objects that pass the other filters, only the largest in each image."""

    def __post_init__(self) -> None:
        if self.max_area is not None and self.max_area < (self.min_area or 0):
            raise OrgatkError("--min-area is over --max-area, so nothing would count.")

    def apply(self, dataset: Dataset, scale: Scale) -> Dataset:
        """The same images, with only the objects that count, under the ids that the file has.

        An image whose focus is asked for and cannot be measured becomes unreadable.
        """
        return self.sifted(self.scored(dataset), scale)

    def scored(self, dataset: Dataset) -> Dataset:
        """With the filter by score alone."""
        return dataset.numbered().at_threshold(self.min_score).confident()

    def sifted(self, scored: Dataset, scale: Scale) -> Dataset:
        """With all the other filters."""
        if self == Filters(min_score=self.min_score):
            return scored
        kept = scored.with_images(self._kept(i, scale) for i in track(scored.images, "Filtering"))
        log.info("The filters keep %d of %d objects", len(kept.objects), len(scored.objects))
        return kept

    def _kept(self, image: Image, scale: Scale) -> Image:
        if not image.objects:
            return image
        areas = np.array([instance.mask.area for instance in image.objects]) * scale.pixel_area(
            image
        )
        passes = areas >= (self.min_area or 0)
        if self.max_area is not None:
            passes &= areas <= self.max_area
        if self.exclude_border:
            passes &= ~touch_border(image)
        if self.min_focus:
            try:
                passes &= focus_of(image, image.read()) >= self.min_focus
            except UnreadableImageError:
                return image.without_labels(Status.UNREADABLE)
        if self.largest:
            passes &= np.arange(len(areas)) == np.argmax(areas * passes)
        return replace(image, instances=tuple(compress(image.objects, passes)))


NO_FILTERS = Filters()

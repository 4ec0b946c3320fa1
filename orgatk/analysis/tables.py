"""Measurements as tables: a row an object, an image or a group of images."""

import logging
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from orgatk.analysis.measurements import Row, measure_objects
from orgatk.analysis.scale import Scale, in_unit
from orgatk.curation.fields import fields_of
from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.geometry.overlap import covered_area
from orgatk.progress import track

log = logging.getLogger(__name__)
Table = tuple[list[str], Iterator[Row]]
AREAS = "summed_area", "covered_area", "median_area"


class Tables:
    """Of the objects at or over the data set's threshold, under the ids that its file has."""

    def __init__(
        self,
        dataset: Dataset,
        pattern: re.Pattern[str] | None = None,
        pixel_size: float | None = None,
        exclude_border: bool = False,
    ) -> None:
        dataset.require_outlines()
        self.images, self.exclude_border = dataset.numbered().confident().images, exclude_border
        self.names = {category.id: category.name for category in dataset.categories}
        self.kinds = list(dict.fromkeys(category.name for category in dataset.used_categories()))
        self.scale = Scale.of([image for image in self.images if image.is_outlined], pixel_size)
        self.unreadable = dataset.unreadable
        """It grows as the rows are taken."""
        views = {key for image in self.images for key in image.view.record()} - {"upright"}
        self.labels: list[Row] = [
            {"image": image.name, **{key: getattr(image.view, key) for key in sorted(views)}, **own}
            for image, own in zip(self.images, fields_of(self.images, pattern), strict=True)
        ]
        own = {"image", "id", "category", "score", "count", "status", *views, *self.scale.columns}
        if pattern and (taken := own & pattern.groupindex.keys()):
            raise OrgatkError(f"The table has a column {min(taken)} already. Rename that group.")

    def per_object(self) -> Table:
        columns = [*self.labels[0], "id", "category", "score", *self.scale.columns]
        return columns, self._object_rows()

    def per_image(self) -> Table:
        rows = (
            label
            | {"status": _status(image)}
            | self._totals([image])
            | {"unexplained_share": image.unexplained}
            for image, label in zip(self.images, self.labels, strict=True)
        )
        return [
            *self.labels[0],
            "status",
            *self._total_columns,
            *self._if_predicted("unexplained_share"),
        ], rows

    def per_group(self, keys: Sequence[str]) -> Table:
        if unknown := [key for key in keys if key not in {*self.labels[0], "category"}]:
            raise OrgatkError(
                f"--by {unknown[0]}: there is no such field. Take it from the paths, as with "
                f"--pattern '(?P<{unknown[0]}>[^/]+)/'."
            )
        groups = defaultdict(list)
        for image, label in zip(self.images, self.labels, strict=True):
            for kind in self.kinds if "category" in keys else [""]:
                groups[kind, tuple(label.get(key, kind) for key in keys)].append(image)
        rows = (
            dict(zip(keys, values, strict=True))
            | {"images": len(images), "uncounted_images": sum(not i.is_outlined for i in images)}
            | self._totals(images, kind)
            | {"unexplained_images": sum(image.is_unexplained for image in images)}
            for (kind, values), images in groups.items()
        )
        return [
            *keys,
            "images",
            "uncounted_images",
            *self._total_columns,
            *self._if_predicted("unexplained_images"),
        ], rows

    def _object_rows(self) -> Iterator[Row]:
        filled = [pair for pair in zip(self.images, self.labels, strict=True) if pair[0].objects]
        lost = []
        for image, label in track(filled, "Measuring"):
            try:
                pixels = image.read() if image.pixels else None
            except UnreadableImageError as error:
                pixels = None
                lost.append((image.name, error))
            rows = measure_objects(image, pixels, self.scale)
            for each, row in zip(image.objects, rows, strict=True):
                if self._counts(each, image):
                    name = self.names[each.category]
                    yield label | {"id": each.id, "category": name, "score": each.score} | row
        if lost:
            log.warning("%d images have no intensity or focus. %s", len(lost), lost[0][1])
        if len(lost) < len(filled):  # Labels that come with no images at all are not at fault.
            self.unreadable += [name for name, _ in lost]

    def _if_predicted(self, column: str) -> list[str]:
        return [column] if any(image.unexplained is not None for image in self.images) else []

    @property
    def _total_columns(self) -> list[str]:
        return ["count", *(in_unit(name, self.scale.unit, 2) for name in AREAS)]

    def _totals(self, images: Sequence[Image], kind: str = "") -> Row:
        """A sum that lacks an image would pass for a sparser well, so it is not given.

        Nor is the 0 of an image that is full of something, but has no outline.
        """
        areas, covered = [], 0.0
        for image in (image for image in images if image.is_outlined):
            of_kind = (i for i in image.objects if kind in ("", self.names[i.category]))
            masks = [instance.mask for instance in of_kind if self._counts(instance, image)]
            areas += [mask.area * self.scale.pixel_area(image) for mask in masks]
            covered += covered_area(masks) * self.scale.pixel_area(image)
        whole = all(
            image.is_outlined and (image.objects or not image.is_unexplained) for image in images
        )
        sums = (len(areas), sum(areas), covered) if whole else (None, None, None)
        median = statistics.median(areas) if areas else None
        return dict(zip(self._total_columns, (*sums, median), strict=True))

    def _counts(self, instance: Instance, image: Image) -> bool:
        left, top, right, bottom = instance.mask.box
        inside = left > 0 and top > 0 and right < image.width and bottom < image.height
        return inside or not self.exclude_border


def _status(image: Image) -> str:
    if image.is_unexplained:
        return "unexplained"
    return "counted" if image.is_outlined else image.status.value

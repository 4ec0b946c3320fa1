"""What an image, or a group of images, holds in all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from orgatk.analysis.scale import Scale, in_unit
from orgatk.data.dataset import Image
from orgatk.data.runs import RunTable
from orgatk.geometry.cover import covered_area


def total_area(image: Image, scale: Scale) -> float | None:
    """The sum of its objects' whole areas, or None if it is not outlined or is unexplained."""
    if not image.is_outlined or image.is_unexplained:
        return None
    return sum(instance.mask.area for instance in image.objects) * scale.pixel_area(image)


def sum_columns(unit: str) -> list[str]:
    return ["count", in_unit("summed_area", unit, 2), in_unit("covered_area", unit, 2)]


def total_columns(unit: str) -> list[str]:
    return [*sum_columns(unit), in_unit("median_area", unit, 2)]


@dataclass(frozen=True, eq=False)
class Contents:
    """The objects of one image that count, with areas in the table's unit."""

    image: Image
    areas: np.ndarray
    covered: float
    averaged: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Other measurements of each, whose means are wanted."""

    @classmethod
    def of(
        cls, image: Image, masks: RunTable, scale: Scale, averaged: Mapping[str, np.ndarray]
    ) -> "Contents":
        areas = masks.areas * scale.pixel_area(image)
        return cls(image, areas, covered_area(masks) * scale.pixel_area(image), averaged)

    @property
    def is_sure(self) -> bool:
        return self.image.is_outlined and not self.image.is_unexplained

    @property
    def is_counted(self) -> bool:
        """An unexplained image's count is a lower bound, and a 0 would pass for an empty well."""
        return self.is_sure or len(self.areas) > 0


def totals_of(parts: Sequence[Contents], unit: str) -> dict[str, float | None]:
    """A sum that lacks an image would pass for a sparser well, so it is not given."""
    areas = np.concatenate([part.areas for part in parts])
    sums = len(areas), float(areas.sum()), sum(part.covered for part in parts)
    known = sums if all(part.is_counted for part in parts) else (None, None, None)
    median = float(np.median(areas)) if len(areas) else None
    means = {
        name: _mean(np.concatenate([part.averaged[name] for part in parts]))
        for name in parts[0].averaged
    }
    return dict(zip(total_columns(unit), (*known, median), strict=True)) | means


def area_fold(parts: Sequence[Contents], first: Sequence[Contents]) -> float | None:
    """Their summed area over that of the same places at the first time point."""
    if len(parts) != len(first) or not all(part.is_sure for part in (*parts, *first)):
        return None
    now, before = (sum(float(part.areas.sum()) for part in each) for each in (parts, first))
    return now / before if before else None


def _mean(values: np.ndarray) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else None

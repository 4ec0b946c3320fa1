"""How much each well holds through time."""

import bisect
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orgatk.analysis.scale import Scale
from orgatk.analysis.totals import total_area
from orgatk.curation.fields import SITE_FIELDS, STACK_AXES, Fields
from orgatk.data.dataset import Dataset, Image
from orgatk.errors import OrgatkError, first_few
from orgatk.formats.layout import Layout, WellKey, well_key, well_name
from orgatk.response.choices import Quantity

log = logging.getLogger(__name__)

Site = dict[float, Image]
"""The images of one place in a well, by their time."""


@dataclass(frozen=True, eq=False)
class Well:
    well: str
    plate: str
    fields: Mapping[str, Any]
    """What its images' names and the layout say of it."""
    sites: int
    times: np.ndarray
    """The time points of its plate."""
    totals: np.ndarray
    """The area or the count at each, over all of its sites. It is NaN where one is unknown."""
    problems: tuple[str, ...]
    """For each time point, why its total is unknown, or else nothing."""
    images: Sequence[Sequence[Image | None]]
    """For each time point, that of each site."""
    followed_folds: np.ndarray | None = None
    """Where growth is measured on the same organoids from one time point to the next."""

    @property
    def name(self) -> str:
        return well_name(self.well, self.plate)

    @property
    def folds(self) -> np.ndarray:
        """Relative to the first time point. All are NaN if its total is unknown or 0."""
        if self.followed_folds is not None:
            return self.followed_folds
        return self.totals / (self.totals[0] or np.nan)


def well_curves(
    dataset: Dataset,
    fields: Sequence[Fields],
    scale: Scale,
    layout: Layout | None = None,
    quantity: Quantity = "area",
) -> list[Well]:
    """Sums every object of the data set, so filter it first.

    Args:
        dataset: With moments, unless it has just one time point.
        fields: Those of each image, from `fields_of`. With no well, a series stands for one.
    """
    members: dict[WellKey, list[tuple[Image, Fields]]] = defaultdict(list)
    for image, own in zip(dataset.images, fields, strict=True):
        well = own.get("well") or (image.moment.series if image.moment else image.name)
        members[well_key(well, own.get("plate", ""))].append((image, own | {"well": well}))
    keys = sorted(members, key=_in_reading_order)
    sites = {key: _sites(members[key]) for key in keys}
    plates = {
        plate: _time_points([site for key in keys if key[0] == plate for site in sites[key]])
        for plate in dict.fromkeys(plate for plate, _ in keys)
    }
    wells = [_well(members[key][0][1], sites[key], plates[key[0]], scale, quantity) for key in keys]
    if layout:
        listed = layout.join(
            [members[key][0][1] for key in keys] if "well" in fields[0] else fields
        )
        wells = [
            replace(w, fields={**w.fields, **row}) for w, row in zip(wells, listed, strict=True)
        ]
    return wells


@dataclass(frozen=True)
class _TimePoints:
    """A plate's rounds of imaging. Within one, the wells' clock times may differ a little."""

    starts: list[float]
    kept: list[int]
    """Those in which most of the plate was imaged."""

    def images_of(self, site: Site) -> list[Image | None]:
        rounds = {bisect.bisect(self.starts, time) - 1: image for time, image in site.items()}
        return [rounds.get(index) for index in self.kept]


def _time_points(sites: Sequence[Site]) -> _TimePoints:
    shortest = min((step for site in sites for step in np.diff(sorted(site))), default=0)
    starts: list[float] = []
    imaged: Counter[int] = Counter()
    for time in sorted(time for site in sites for time in site):
        if not starts or time - starts[-1] > shortest / 2:
            starts.append(time)
        imaged[len(starts) - 1] += 1
    # One stray image would otherwise leave every other well without its first or last.
    kept = [index for index, count in imaged.items() if 2 * count >= max(imaged.values())]
    if stray := [f"{time:g}" for index, time in enumerate(starts) if index not in kept]:
        log.warning("Most wells have no image at time %s, so it is left out.", first_few(stray))
    return _TimePoints(starts, kept)


def _sites(members: Sequence[tuple[Image, Fields]]) -> list[Site]:
    sites: dict[tuple[str | None, ...], Site] = defaultdict(dict)
    for image, fields in members:
        _require_same_well(members[0], (image, fields))
        site = sites[tuple(map(fields.get, SITE_FIELDS))]
        if (other := site.setdefault(image.moment.time if image.moment else 0, image)) is not image:
            raise OrgatkError(
                f"{other.title} and {image.title} show the same well, {fields['well']}, at one "
                "time. Remove one, or give --pattern a group `site` or `plate` to tell them apart."
            )
    return list(sites.values())


def _require_same_well(*pair: tuple[Image, Fields]) -> None:
    (first, known), (second, fields) = pair
    for key in fields.keys() - {"well", "plate", "time", *SITE_FIELDS}:
        if fields[key] != known[key]:
            remedy = (
                "Give `predict` this --pattern, so that it takes them as one stack."
                if key in STACK_AXES
                else "Call that group `site` to sum them, or `plate` to keep them apart."
            )
            raise OrgatkError(
                f"{first.title} and {second.title} are of one well, but differ in {key}. {remedy}"
            )


def _well(
    fields: Fields, sites: Sequence[Site], points: _TimePoints, scale: Scale, quantity: Quantity
) -> Well:
    rounds = list(zip(*map(points.images_of, sites), strict=True))
    totals = [sum(_total(image, scale, quantity) for image in images) for images in rounds]
    return Well(
        fields["well"],
        fields.get("plate", ""),
        {k: v for k, v in fields.items() if k not in ("well", "plate", "time", *SITE_FIELDS)},
        len(sites),
        np.array([points.starts[index] for index in points.kept], float),
        np.array(totals, float),
        tuple(max(map(_problem, images)) for images in rounds),
        rounds,
    )


def _total(image: Image | None, scale: Scale, quantity: Quantity) -> float:
    if image is None or (area := total_area(image, scale)) is None:
        return np.nan
    return area if quantity == "area" else len(image.objects)


def _problem(image: Image | None) -> str:
    if image is None:
        return "missing"
    if image.is_unexplained:
        return "unexplained"
    return "" if image.is_outlined else image.status.value


def _in_reading_order(key: WellKey) -> list[list[str]]:
    """A2 before A10, and row Z before row AA."""
    return [[word.rjust(12) for word in part.split()] for part in key]

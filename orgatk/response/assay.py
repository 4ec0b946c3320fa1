"""A whole experiment in one call: from outlines and a layout to its wells and its curves."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from orgatk.analysis.filters import NO_FILTERS, Filters
from orgatk.analysis.scale import Scale, in_unit
from orgatk.curation.fields import Fields, fields_of
from orgatk.curation.series import has_time, with_moments
from orgatk.data.dataset import Dataset, Status
from orgatk.errors import OrgatkError, first_few
from orgatk.formats.layout import Layout
from orgatk.response.choices import Organoids, Quantity, Readout
from orgatk.response.compounds import DoseResponse, dose_responses, grouping_fields
from orgatk.response.following import followed, steadiest
from orgatk.response.readout import OK, Response, responses_of
from orgatk.response.wells import Well, well_curves
from orgatk.tracking.tracker import track_dataset

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a well's response is read."""

    readout: Readout = "auc"
    quantity: Quantity = "area"
    organoids: Organoids = "auto"
    """Whether growth is that of the total, or of those followed from one frame to the next."""
    controls: Sequence[str] = ()
    """Wells, or values in the layout such as DMSO."""
    by: Sequence[str] | None = None
    """The fields that get curves of their own. With None, those that name a line or a donor."""
    filters: Filters = NO_FILTERS
    pixel_size: float | None = None
    times: str | None = None
    interval: str | None = None

    def __post_init__(self) -> None:
        if self.organoids == "followed" and not self.is_of_growth:
            raise OrgatkError(
                "--organoids followed measures growth in area. Leave it out with --quantity count "
                "or --readout final."
            )

    @property
    def is_of_growth(self) -> bool:
        return self.quantity == "area" and self.readout != "final"


@dataclass(frozen=True, eq=False)
class Assay:
    protocol: Protocol
    responses: list[Response]
    curves: list[DoseResponse]
    by: list[str]
    size_unit: str
    time_unit: str | None
    unreadable: list[str]

    @property
    def total_name(self) -> str:
        return in_unit("area", self.size_unit, 2) if self.protocol.quantity == "area" else "count"

    @property
    def is_time_lapse(self) -> bool:
        return any(len(each.well.times) > 1 for each in self.responses)


def analyse(
    dataset: Dataset, layout: Layout | None, pattern: re.Pattern[str] | None, protocol: Protocol
) -> Assay:
    dataset.require_outlines()
    if not pattern and dataset.provenance.pattern:
        pattern = re.compile(dataset.provenance.pattern)
    fields = fields_of(dataset.images, pattern)
    stamps = {
        (own.get("time"), image.view.time, image.moment and image.moment.time)
        for image, own in zip(dataset.images, fields, strict=True)
    }
    if len(stamps) > 1:
        dataset = with_moments(dataset, pattern, protocol.times, protocol.interval)
    elif protocol.readout != "final":
        raise OrgatkError(_not_a_time_lapse(dataset, pattern))

    scale = Scale.of(dataset.images, protocol.pixel_size)
    wells = _wells(protocol.filters.apply(dataset, scale), fields, scale, layout, protocol)
    by = grouping_fields(wells, protocol.by)
    responses = responses_of(wells, protocol.readout, protocol.controls, by)
    if marked := [f"{each.well.name} ({each.status})" for each in responses if each.status != OK]:
        log.warning("See the status of these wells: %s.", first_few(marked))
    if layout and "dose" not in layout.columns:
        log.warning("%s has no column or grid called dose, so nothing is fitted.", layout.path)
    curves = dose_responses(responses, by) if layout else []
    time_unit = dataset.provenance.time_unit
    return Assay(protocol, responses, curves, by, scale.unit, time_unit, dataset.unreadable)


def _wells(
    dataset: Dataset,
    fields: Sequence[Fields],
    scale: Scale,
    layout: Layout | None,
    protocol: Protocol,
) -> Sequence[Well]:
    is_predicted = any(image.status is Status.PREDICTED for image in dataset.images)
    may_follow = protocol.organoids == "auto" and is_predicted and protocol.is_of_growth
    must_follow = protocol.organoids == "followed"
    if (may_follow or must_follow) and not all(each.track for each in dataset.objects):
        dataset = track_dataset(dataset)
    wells = well_curves(dataset, fields, scale, layout, protocol.quantity)
    if must_follow:
        return list(map(followed, wells))
    return steadiest(wells) if may_follow else wells


def _not_a_time_lapse(dataset: Dataset, pattern: re.Pattern[str] | None) -> str:
    if has_time(dataset, pattern):
        cause = "has a single time point, and a curve needs two or more"
    else:
        cause = r"gives no times, which a group such as (?P<time>\d+) in --pattern would"
    return f"{dataset.name} {cause}. To compare wells at one time point, give --readout final."

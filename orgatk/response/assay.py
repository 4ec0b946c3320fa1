"""A whole experiment in one call: from outlines and a layout to its wells and its curves."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from orgatk.analysis.filters import NO_FILTERS, Filters
from orgatk.analysis.scale import Scale, in_unit
from orgatk.curation.fields import fields_of
from orgatk.curation.series import has_time, with_moments
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError, first_few
from orgatk.formats.layout import Layout
from orgatk.response.choices import Quantity, Readout
from orgatk.response.compounds import DoseResponse, dose_responses, grouping_fields
from orgatk.response.readout import OK, Response, responses_of
from orgatk.response.wells import well_curves

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a well's response is read."""

    readout: Readout = "auc"
    quantity: Quantity = "area"
    controls: Sequence[str] = ()
    """Wells, or values in the layout such as DMSO."""
    by: Sequence[str] | None = None
    """The fields that get curves of their own. With None, those that name a line or a donor."""
    filters: Filters = NO_FILTERS
    pixel_size: float | None = None
    times: str | None = None
    interval: str | None = None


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
    dataset = protocol.filters.apply(dataset, scale)
    wells = well_curves(dataset, fields, scale, layout, protocol.quantity)
    by = grouping_fields(wells, protocol.by)
    responses = responses_of(wells, protocol.readout, protocol.controls, by)
    if marked := [f"{each.well.name} ({each.status})" for each in responses if each.status != OK]:
        log.warning("See the status of these wells: %s.", first_few(marked))
    if layout and "dose" not in layout.columns:
        log.warning("%s has no column or grid called dose, so nothing is fitted.", layout.path)
    curves = dose_responses(responses, by) if layout else []
    time_unit = dataset.provenance.time_unit
    return Assay(protocol, responses, curves, by, scale.unit, time_unit, dataset.unreadable)


def _not_a_time_lapse(dataset: Dataset, pattern: re.Pattern[str] | None) -> str:
    if has_time(dataset, pattern):
        cause = "has a single time point, and a curve needs two or more"
    else:
        cause = r"gives no times, which a group such as (?P<time>\d+) in --pattern would"
    return f"{dataset.name} {cause}. To compare wells at one time point, give --readout final."

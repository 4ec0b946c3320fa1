"""Which wells make up each compound's dose-response curve."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from orgatk.errors import OrgatkError, first_few
from orgatk.formats.layout_doses import VEHICLES
from orgatk.response.logistic import Fit, fit_logistic
from orgatk.response.readout import Response
from orgatk.response.wells import Well

log = logging.getLogger(__name__)
_SOURCE = re.compile(r"((cell|organoid)[-_ ]?)?(line|donor|patient|genotype)([-_ ]?id)?", re.I)


@dataclass(frozen=True, eq=False)
class DoseResponse:
    compound: str | None
    group: Mapping[str, Any]
    """What else its wells have in common, such as their cell line."""
    unit: str | None
    responses: list[Response]
    doses: np.ndarray
    """That of each response. It is 0 for the vehicle wells that the compounds share."""
    values: np.ndarray
    fit: Fit

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.compound, *self.group.values()])) or "unnamed"


def grouping_fields(wells: Sequence[Well], asked: Sequence[str] | None = None) -> list[str]:
    """The fields whose wells are never pooled. Unless asked, those that name a line or donor."""
    known = [*wells[0].fields, *["plate"] * bool(wells[0].plate)]
    if asked is None:
        return [field for field in known if _SOURCE.fullmatch(field)]
    spelled = {field.casefold(): field for field in known}
    if unknown := [name for name in asked if name.casefold() not in spelled]:
        raise OrgatkError(
            f"--by {unknown[0]}: neither the layout nor --pattern has it. They have "
            f"{', '.join(known) or 'only wells'}."
        )
    fields = dict.fromkeys(spelled[name.casefold()] for name in asked)
    return [field for field in fields if field not in ("compound", "dose", "unit")]


def dose_responses(responses: Sequence[Response], by: Sequence[str] = ()) -> list[DoseResponse]:
    """One for each compound and each value of the fields `by`. Their wells come from a layout."""
    compounds = defaultdict(list)
    for each in responses:
        fields = {"plate": each.well.plate, **each.well.fields}
        if fields.get("compound") or fields.get("dose") is not None:
            compounds[fields.get("compound"), tuple(fields[key] for key in by)].append(each)
    vehicles: defaultdict[tuple[object, ...], list[Response]] = defaultdict(list)
    for (compound, group), own in list(compounds.items()):
        if _is_vehicle(compound, own):
            vehicles[group] += compounds.pop((compound, group))
    if len(names := {compound for compound, _ in compounds}) > 1 and None in names:
        unnamed = [
            r.well.name for key, own in compounds.items() if not key[0] for r in own if _dose(r)
        ]
        raise OrgatkError(
            f"The layout gives {first_few(unnamed)} a dose but no compound. Name it in every row."
        )
    return [
        _fitted(compound, dict(zip(by, group, strict=True)), own, vehicles[group])
        for (compound, group), own in compounds.items()
    ]


def _is_vehicle(compound: str | None, responses: Sequence[Response]) -> bool:
    """A solvent is one unless it was itself tested at several doses."""
    doses = set(map(_dose, responses))
    words = set(re.findall(r"[^\W\d_]+", (compound or "").casefold()))
    is_solvent = bool(words & VEHICLES) and words <= {*VEHICLES, "negative", "neg", "only"}
    return doses - {None} == {0} or (is_solvent and len(doses - {0, None}) <= 1)


def _fitted(
    compound: str | None,
    group: Mapping[str, Any],
    own: Sequence[Response],
    vehicles: Sequence[Response],
) -> DoseResponse:
    dosed = [each for each in own if _dose(each) is not None]
    if dosed and (undosed := [each.well.name for each in own if each not in dosed]):
        log.warning("No dose in the layout, so left out of the fit: %s.", first_few(undosed))
    plates = {each.well.plate for each in own}
    shared = [each for each in vehicles if each.well.plate in plates]
    responses = [*shared, *dosed]
    doses = np.array([0] * len(shared) + list(map(_dose, dosed)), float)
    values = np.array([each.relative for each in responses], float)
    known = np.isfinite(values)
    unit = dosed[0].well.fields.get("unit") if dosed else None
    fit = fit_logistic(doses[known], values[known])
    return DoseResponse(compound, group, unit, responses, doses, values, fit)


def _dose(response: Response) -> float | None:
    return response.well.fields.get("dose")

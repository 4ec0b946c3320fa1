"""One number for each well, on its own or relative to the controls."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.integrate import trapezoid

from orgatk.errors import OrgatkError, first_few
from orgatk.formats.layout import well_key
from orgatk.response.choices import Readout
from orgatk.response.wells import Well

MOST_BRIDGED = 0.1
"""The share of a well's time points that its curve may be drawn straight across."""
DURATION_TOLERANCE = 0.05
OK = "ok"


@dataclass(frozen=True, eq=False)
class Response:
    well: Well
    value: float
    """The readout. It is NaN if the status says why there is none."""
    status: str
    is_control: bool = False
    control_value: float = 1
    control_folds: np.ndarray | float = 1
    """The means over the control wells that it is compared with."""

    @property
    def relative(self) -> float:
        return self.value / self.control_value

    @property
    def folds_of_control(self) -> np.ndarray:
        return self.well.folds / np.where(self.control_folds > 0, self.control_folds, np.nan)


def responses_of(
    wells: Sequence[Well],
    readout: Readout = "auc",
    controls: Sequence[str] = (),
    by: Sequence[str] = (),
) -> list[Response]:
    """Controls serve the wells of their own plate that agree with them in the fields `by`.

    Args:
        controls: Wells, or values in the layout such as DMSO.
    """
    usual_sites = max(statistics.multimode(well.sites for well in wells))
    responses = [Response(well, *_read(well, readout, usual_sites)) for well in wells]
    if controls:
        return _relative_to(responses, _wells_named(controls, wells), by)
    durations = [np.ptp(well.times) for well in wells]
    if min(durations) < (1 - DURATION_TOLERANCE) * max(durations):
        raise OrgatkError(
            f"One plate was followed for a time of {min(durations):g} and another for "
            f"{max(durations):g}, so their wells cannot be compared. Give --control."
        )
    return responses


def _read(well: Well, readout: Readout, usual_sites: int) -> tuple[float, str]:
    last = len(well.times) - 1
    unknown = [index for index, problem in enumerate(well.problems) if problem]
    needed = {last} if readout == "final" else {0, last}
    if readout == "auc" and len(unknown) > MOST_BRIDGED * len(well.times):
        needed |= set(unknown)
    if lacking := sorted(needed.intersection(unknown)):
        when = f" at time {well.times[lacking[0]]:g}" if last else ""
        return np.nan, f"{well.problems[lacking[0]]} image{when}"
    if readout == "final":
        if well.sites != usual_sites:
            return np.nan, f"sites: {well.sites}, where most wells have {usual_sites}"
        return well.totals[last], OK
    if not last:
        return np.nan, "a single time point"
    if not well.totals[0]:
        return np.nan, "empty at the first time point"
    if np.isnan(well.folds[last]):
        return np.nan, "too few organoids followed"
    if readout == "fold":
        return well.folds[last], OK
    area = trapezoid(np.delete(well.folds, unknown), np.delete(well.times, unknown))
    skipped = first_few([f"{time:g}" for time in well.times[unknown]])
    return area, f"interpolated at time {skipped}" if unknown else OK


def _wells_named(names: Sequence[str], wells: Sequence[Well]) -> set[Well]:
    named: set[Well] = set()
    for name in names:
        matches = [well for well in wells if well_key(well.well) == well_key(name)]
        matches = matches or [well for well in wells if name.casefold() in _descriptions(well)]
        if not matches:
            raise OrgatkError(
                f"--control {name} is neither a well that has images nor a value in the layout. "
                f"Give wells, as in {wells[0].well}, or a compound, or dose=0."
            )
        named.update(matches)
    return named


def _descriptions(well: Well) -> set[str]:
    """Such as `dmso` and `compound=dmso`. A number on its own can only be the dose."""
    descriptions = set()
    for key, value in well.fields.items():
        if value is not None:
            text = f"{value:g}" if key == "dose" and isinstance(value, float) else value
            is_plain = key == "dose" or not text.isdigit()
            descriptions |= {f"{key}={text}", *[text] * is_plain}
    return {description.casefold() for description in descriptions}


def _relative_to(
    responses: Sequence[Response], controls: set[Well], by: Sequence[str]
) -> list[Response]:
    def group_of(well: Well) -> tuple[object, ...]:
        return well_key("", well.plate), *map(well.fields.get, by)

    usable = defaultdict(list)
    for each in responses:
        if each.well in controls and np.isfinite(each.value):
            usable[group_of(each.well)].append(each)
    means = {
        group: (np.mean([r.value for r in own]), np.mean([r.well.folds for r in own], axis=0))
        for group, own in usable.items()
        if any(each.value for each in own)
    }
    if not means:
        reasons = [
            f"{r.well.name}: {r.status if r.value else 'empty'}"
            for r in responses
            if r.well in controls
        ]
        raise OrgatkError(f"No control well has a response ({first_few(reasons, 3)}). Give others.")

    def compared(each: Response) -> Response:
        value, folds = means.get(group_of(each.well), (np.nan, np.nan * each.well.folds))
        is_alone = np.isnan(value) and np.isfinite(each.value)
        status = f"no control of its {' and '.join(['plate', *by])}" if is_alone else each.status
        return replace(
            each,
            status=status,
            is_control=each.well in controls,
            control_value=float(value),
            control_folds=folds,
        )

    return list(map(compared, responses))

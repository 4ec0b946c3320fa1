"""An assay's plots."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from orgatk.curation.fields import well_position
from orgatk.response.assay import Assay
from orgatk.response.compounds import DoseResponse
from orgatk.response.readout import Response

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.family": "sans-serif",
    "text.parse_math": False,  # A compound's name may have a $ in it.
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",  # Text stays text, to be edited and drawn in the viewer's fonts.
    "svg.hashsalt": "orgatk",  # The same plot is then the same file.
}
INK, GREY, PALE, WARNING = "#1f5fa8", "#666666", "#dddddd", "#b3261e"


def compound_svg(assay: Assay, curve: DoseResponse) -> bytes:
    """The response against the dose, beside the wells' curves through time."""
    with matplotlib.rc_context(STYLE):
        panels = 1 + assay.is_time_lapse
        figure = Figure((5 * panels, 3.8), layout="constrained")
        figure.suptitle(_printable(curve.name, 55 * panels), fontweight="bold")
        _draw_doses(figure.add_subplot(1, panels, 1), assay, curve)
        if assay.is_time_lapse:
            _draw_times(figure.add_subplot(1, panels, 2), assay, curve)
        return _svg(figure)


def plate_svg(assay: Assay, responses: Sequence[Response]) -> bytes:
    """Each well's curve in its place on the plate, all to one scale."""
    places = _places([each.well.well for each in responses])
    rows, columns = np.max(places, axis=0) + 1
    times = responses[0].well.times
    highest = np.nanmax([1, *(fold for each in responses for fold in each.well.folds)])
    lowest = np.nanmin([1, *(fold for each in responses for fold in each.well.folds)])
    across = 0.08 + 0.84 * (times - times[0]) / (np.ptp(times) or 1)

    def line(place: tuple[int, int], folds: np.ndarray) -> np.ndarray:
        down = 0.92 - 0.62 * (folds - lowest) / (highest - lowest or 1)
        return np.column_stack([place[1] + across, place[0] + down])

    with matplotlib.rc_context(STYLE):
        figure = Figure((max(0.8 * columns, 6), 0.7 * rows + 0.6), layout="constrained")
        axes = figure.add_subplot(xlim=(0, columns), ylim=(rows, 0), frameon=False)
        axes.set(xticks=[], yticks=[])
        axes.set_title(
            f"{_printable(responses[0].well.plate, 40)} {_fold_label(assay)}: {lowest:.2f} to "
            f"{highest:.2f} in each well".strip()
        )
        axes.vlines(range(columns + 1), 0, rows, GREY, linewidth=0.4, clip_on=False)
        axes.hlines(range(rows + 1), 0, columns, GREY, linewidth=0.4, clip_on=False)
        pairs = list(zip(places, responses, strict=True))
        ones = [line(place, np.ones(len(times))) for place in places]
        axes.add_collection(LineCollection(ones, colors=PALE, linewidths=0.8))
        curves = [line(place, each.well.folds) for place, each in pairs]
        axes.add_collection(LineCollection(curves, colors=INK, linewidths=1.2))
        for (row, column), each in pairs:
            is_known = np.isfinite(each.relative)
            name = _printable(each.well.well, 10) + ("" if is_known else " NA")
            colour = GREY if is_known else WARNING
            axes.text(column + 0.06, row + 0.22, name, size=7, color=colour, in_layout=False)
        return _svg(figure)


def summary(curve: DoseResponse) -> str:
    if not (curve.fit.curve and curve.fit.interval):
        return f"No EC50: {curve.fit.verdict}"
    low, high = map(_number, curve.fit.interval)
    ec50 = f"{_number(curve.fit.curve.ec50)} {curve.unit or ''}".strip()
    return f"EC50 {ec50} (95% interval {low} to {high})"


def _draw_doses(axes: Axes, assay: Assay, curve: DoseResponse) -> None:
    axes.set_title(_printable(summary(curve), 70), color="black" if curve.fit.curve else WARNING)
    axes.set(xscale="log", xlabel=_dose_label(curve), ylabel=_response_label(assay))
    given = curve.doses[curve.doses > 0]
    lowest, highest = (given.min(), given.max()) if len(given) else (1, 1)
    # A logarithmic axis has no 0, so those wells stand apart at its left.
    zero = lowest / max(highest / lowest, 100) ** 0.25
    ticks = _ticks(lowest, highest) if len(given) else []
    has_zero = len(given) < len(curve.doses)
    axes.set_xlim((zero if has_zero else lowest) / 1.6, highest * 1.6)
    axes.set_xticks([zero] * has_zero + ticks)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: "0" if x == zero else _number(x)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.ticklabel_format(axis="y", useOffset=False)
    if has_zero:
        axes.axvline(math.sqrt(zero * lowest), color=PALE, linestyle=":")
    if curve.fit.curve and curve.fit.interval:
        doses = np.geomspace(lowest, highest, 200)
        axes.axvspan(*curve.fit.interval, color=INK, alpha=0.1, linewidth=0)
        axes.axvline(curve.fit.curve.ec50, color=INK, linewidth=0.8, linestyle="--")
        axes.plot(doses, curve.fit.curve(doses), color=GREY)
    colours = [_colour(dose, given) for dose in curve.doses]
    axes.scatter(np.where(curve.doses > 0, curve.doses, zero), curve.values, 22, colours, zorder=3)


def _draw_times(axes: Axes, assay: Assay, curve: DoseResponse) -> None:
    axes.set(xlabel=f"Time ({assay.time_unit or 'frames'})", ylabel=_fold_label(assay))
    axes.ticklabel_format(useOffset=False)
    lines = {}
    for dose, each in sorted(zip(curve.doses, curve.responses, strict=True), key=lambda p: -p[0]):
        colour = _colour(dose, curve.doses[curve.doses > 0])
        [lines[dose]] = axes.plot(each.well.times, each.well.folds, ".-", color=colour, lw=1, ms=3)
    shown = list(lines)[:: len(lines) // 14 + 1]
    axes.legend(
        [lines[dose] for dose in shown],
        list(map(_number, shown)),
        title=_dose_label(curve),
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )


def _ticks(lowest: float, highest: float) -> list[float]:
    """The powers of ten within the doses, or else their ends."""
    powers = range(math.ceil(math.log10(lowest / 1.5)), math.floor(math.log10(highest * 1.5)) + 1)
    return [10.0**power for power in powers] if len(powers) > 1 else sorted({lowest, highest})


def _colour(dose: float, given: np.ndarray) -> tuple[float, float, float, float]:
    if not dose:
        return matplotlib.colors.to_rgba(GREY)
    levels = np.unique(given)
    return matplotlib.colormaps["plasma"](0.85 * np.searchsorted(levels, dose) / len(levels))


def _places(wells: Sequence[str]) -> list[tuple[int, int]]:
    """Rows and columns from the first well in use. Wells with other names go in rows of 12."""
    places = [place for well in wells if (place := well_position(well))]
    if len(set(places)) < len(wells):
        return [divmod(index, 12) for index in range(len(wells))]
    top, left = np.min(places, axis=0)
    return [(row - top, column - left) for row, column in places]


def _dose_label(curve: DoseResponse) -> str:
    return f"Dose ({_printable(curve.unit, 20)})" if curve.unit else "Dose"


def _fold_label(assay: Assay) -> str:
    return f"{assay.protocol.quantity.capitalize()} relative to the first time point"


def _response_label(assay: Assay) -> str:
    quantity = assay.protocol.quantity
    label = {
        "auc": f"AUC of relative {quantity}",
        "fold": f"Final fold change in {quantity}",
        "final": f"Final {quantity}",
    }[assay.protocol.readout]
    if assay.protocol.controls:
        return f"{label} (control = 1)"
    if assay.protocol.readout == "final" and quantity == "area":
        return f"{label} ({assay.size_unit.replace('u', 'µ')}²)"
    return label


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _printable(text: str, width: int) -> str:
    """XML has no place for control characters."""
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= width else f"{text[: width - 1]}…"


def _svg(figure: Figure) -> bytes:
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The viewer's fonts draw it.
        figure.savefig(stream, format="svg", metadata={"Date": None})
    return stream.getvalue()

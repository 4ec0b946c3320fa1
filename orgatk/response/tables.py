"""An assay as tables: a row for each well, for each of its time points, and for each curve."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from orgatk.response.assay import Assay
from orgatk.response.readout import OK, Response

Row = dict[str, Any]


def well_rows(assay: Assay) -> Iterator[Row]:
    for each in assay.responses:
        results: Row = {"sites": each.well.sites, "time_points": len(each.well.times)}
        results |= {f"first_{assay.total_name}": each.well.totals[0]}
        results |= {f"last_{assay.total_name}": each.well.totals[-1]}
        results |= {"organoids": "all" if each.well.followed_folds is None else "followed"}
        if assay.protocol.controls:
            results |= {"control": each.is_control, assay.protocol.readout: each.value}
        yield _row(_labels(each), results | {"response": each.relative, "status": each.status})


def time_rows(assay: Assay) -> Iterator[Row]:
    for each in assay.responses:
        well = each.well
        columns = {assay.total_name: well.totals, "fold": well.folds}
        if assay.protocol.controls:
            columns["fold_of_control"] = each.folds_of_control
        for index, time in enumerate(well.times):
            results = {"time": time, "time_unit": assay.time_unit or "frame"}
            results |= {name: values[index] for name, values in columns.items()}
            yield _row(_labels(each), results | {"status": well.problems[index] or OK})


def curve_rows(assay: Assay) -> Iterator[Row]:
    for each in assay.curves:
        curve, (low, high) = each.fit.curve, each.fit.interval or (None, None)
        doses = each.doses[np.isfinite(each.values)]
        results: Row = {"ec50": curve and curve.ec50, "ec50_low": low, "ec50_high": high}
        results |= {"unit": each.unit}
        results |= {name: curve and getattr(curve, name) for name in ("hill", "top", "bottom")}
        results |= {"r_squared": each.fit.r_squared, "wells": len(doses), "doses": len(set(doses))}
        results |= {"status": each.fit.verdict.value}
        yield _row({"compound": each.compound, **each.group}, results)


def _labels(response: Response) -> Row:
    well = response.well
    return ({"plate": well.plate} if well.plate else {}) | {"well": well.well, **well.fields}


def _row(labels: Mapping[str, Any], results: Mapping[str, Any]) -> Row:
    """A layout's own column `status`, say, makes way for ours."""
    row = {f"layout_{key}" if key in results else key: value for key, value in labels.items()}
    return row | {key: None if value != value else value for key, value in results.items()}

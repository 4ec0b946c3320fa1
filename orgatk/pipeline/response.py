"""`response`: the wells' curves and each compound's EC50, as tables and plots in a folder."""

import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from orgatk.formats import csv_file
from orgatk.formats.datasets import read_dataset
from orgatk.formats.layout import read_layout, well_key
from orgatk.outputs.renewing import renew
from orgatk.progress import track
from orgatk.response import plots, tables
from orgatk.response.assay import Assay, Protocol, analyse

log = logging.getLogger(__name__)
LONGEST_NAME = 50


def response(
    labels: Path,
    *,
    output: Path,
    layout: Path | None = None,
    pattern: re.Pattern[str] | None = None,
    protocol: Protocol,
    force: bool = False,
    images: Path | None = None,
) -> Assay:
    plate = read_layout(layout) if layout else None
    assay = analyse(read_dataset(labels, images), plate, pattern, protocol)
    files = {"wells.csv": _csv(tables.well_rows(assay))}
    if assay.is_time_lapse:
        files["timecourse.csv"] = _csv(tables.time_rows(assay))
    if assay.curves:
        files["curves.csv"] = _csv(tables.curve_rows(assay))
    for title, plot in _plots(assay):
        files[_unused_name(title, files)] = plot
    renew(output, files, force, protected=[labels, *filter(None, [layout])])
    log.info("Wrote the curves of %d wells to %s", len(assay.responses), output)
    return assay


def _csv(rows: Iterable[Mapping]) -> bytes:
    rows, stream = list(rows), io.StringIO()
    csv_file.write_rows(stream, list(rows[0]), rows)
    return stream.getvalue().encode(errors="surrogateescape")


def _plots(assay: Assay) -> Iterator[tuple[str, bytes]]:
    plates = itertools.groupby(assay.responses, lambda each: well_key("", each.well.plate))
    for _, [*wells] in plates if assay.is_time_lapse else ():
        yield f"wells {wells[0].well.plate}", plots.plate_svg(assay, wells)
    for curve in track([curve for curve in assay.curves if curve.responses], "Plotting"):
        yield f"curve {curve.name}", plots.compound_svg(assay, curve)


def _unused_name(title: str, taken: Iterable[str]) -> str:
    """Safe on any file system, including those that ignore case."""
    stem = "_".join(re.findall(r"[\w-]+", title))[:LONGEST_NAME]
    names = itertools.chain([f"{stem}.svg"], (f"{stem}_{n}.svg" for n in itertools.count(2)))
    used = {name.casefold() for name in taken}
    return next(name for name in names if name.casefold() not in used)

"""Tables as CSV, for spreadsheets, R and pandas."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from orgatk.outputs.atomic import replacing

DIGITS = ".8g"
FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"
_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


class Block(dict[str, np.ndarray]):
    """Many rows, as an array for each column, which is quicker to write. NaN is NA."""


def write_rows(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        if isinstance(row, Block):
            writer.writerows(zip(*(_cells(row[column]) for column in columns), strict=True))
        else:
            writer.writerow([_cell(row.get(column)) for column in columns])


def write(path: Path, columns: Sequence[str], rows: Iterable[Mapping]) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream,
    ):
        write_rows(stream, columns, rows)


def _cells(values: np.ndarray) -> Sequence[object]:
    if values.dtype.kind == "f":
        return (f"%{DIGITS} " * len(values) % tuple(values.tolist())).replace("nan", "NA").split()
    return list(map(_cell, values.tolist()))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return format(value, DIGITS)
    if isinstance(value, str):
        # A spreadsheet would run such a name as a formula.
        text = (
            f"'{value}"
            if value.startswith(FORMULA_STARTS) and not _NUMBER.fullmatch(value)
            else value
        )
        return text.replace("\r", "\n")  # The writer would not quote a bare return.
    return "NA" if value is None else value

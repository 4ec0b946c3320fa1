"""Tables as CSV, for spreadsheets, R and pandas."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from orgatk.outputs.atomic import replacing

FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"
_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def write_rows(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def write(path: Path, columns: Sequence[str], rows: Iterable[Mapping]) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream,
    ):
        write_rows(stream, columns, rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.8g}"
    if isinstance(value, str):
        # A spreadsheet would run such a name as a formula.
        text = (
            f"'{value}"
            if value.startswith(FORMULA_STARTS) and not _NUMBER.fullmatch(value)
            else value
        )
        return text.replace("\r", "\n")  # The writer would not quote a bare return.
    return "NA" if value is None else value

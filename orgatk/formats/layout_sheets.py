"""The cells of a spreadsheet, whether it was saved as text or as a workbook."""

import csv
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from orgatk.errors import OrgatkError

MOST_BYTES = 5_000_000
MOST_CELLS = 2_000_000
WORKBOOKS = ".xlsx", ".xlsm"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What Excel saves text in."""


@dataclass(frozen=True)
class Cell:
    text: str
    place: str
    """Where a message says that it is."""
    number: float | None = None
    """What a workbook stores as a number, so that no decimal mark has to be guessed."""


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[Cell]]
    delimiter: str = ""

    def text(self, row: int, column: int) -> str:
        inside = 0 <= row < len(self.rows) and 0 <= column < len(self.rows[row])
        return self.rows[row][column].text if inside else ""


def read_sheets(path: Path, is_wanted: Callable[[Sheet], bool]) -> list[Sheet]:
    """The wanted ones. Text is split at whichever delimiter gives such a sheet."""
    if not path.is_file():
        raise OrgatkError(f"{path}: there is no such file.")
    if path.stat().st_size > MOST_BYTES:
        raise OrgatkError(f"{path} is over {MOST_BYTES // 10**6} MB. Save the layout on its own.")
    if path.suffix.lower() in WORKBOOKS:
        return list(filter(is_wanted, _workbook(path)))
    text = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1).best()
    if text is None or "\0" in str(text):
        raise OrgatkError(f"{path} is neither text nor .xlsx. Save it as CSV UTF-8, or as .xlsx.")
    sheets = (_delimited(path, str(text), delimiter) for delimiter in "\t;,")
    return next(([sheet] for sheet in sheets if is_wanted(sheet)), [])


def _delimited(path: Path, text: str, delimiter: str) -> Sheet:
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [
            [
                Cell(_tidy(cell), f"{path}, line {lines.line_num}, column {column}")
                for column, cell in enumerate(line, 1)
            ]
            for line in lines
        ]
    except csv.Error as error:
        raise OrgatkError(f"{path}, line {lines.line_num}: {error}. Check its quotes.") from None
    return Sheet("", rows, delimiter)


def _workbook(path: Path) -> list[Sheet]:
    import openpyxl  # Slow to import, and most layouts are text.

    try:
        # It warns of styles and validation rules that it drops, which do not matter here.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(path, data_only=True)
    except Exception as error:  # Those of zip, of XML and its own have no common base.
        raise OrgatkError(f"Cannot open {path}: {error}. Save it again as .xlsx.") from None
    return [_worksheet(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _worksheet(path: Path, sheet: Any) -> Sheet:
    place = f"{path}, sheet {sheet.title!r}"
    if sheet.max_row * sheet.max_column > MOST_CELLS:
        raise OrgatkError(f"{place} spans {sheet.dimensions}. Copy the layout to a new workbook.")
    rows = [[_workbook_cell(cell, place) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:
        for row, column in merged.cells:
            rows[row - 1][column - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return Sheet(sheet.title, rows)


def _workbook_cell(cell: Any, sheet: str) -> Cell:
    place = f"{sheet}, cell {cell.coordinate}"
    if type(cell.value) not in (int, float):
        return Cell("" if cell.value is None else _tidy(str(cell.value)), place)
    if cell.number_format.endswith("%"):
        return Cell(f"{100 * cell.value:.12g}%", place, 100 * cell.value)
    return Cell(f"{cell.value:.15g}", place, cell.value)


def _tidy(text: str) -> str:
    return " ".join(text.split())

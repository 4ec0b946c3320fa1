"""The two shapes in which a sheet describes wells: a table, or grids shaped like the plate."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from orgatk.errors import OrgatkError
from orgatk.formats.layout_doses import is_dose, unit_in
from orgatk.formats.layout_sheets import Cell, Sheet

HEADINGS = {
    "well": r"wells?( ?(id|name|position|no|number))?|position",
    "plate": r"plate( ?(id|name|no|number))?|barcode",
    "row": r"(well )?row",
    "column": r"(well )?col(umn)?",
    "compound": r"(compounds?|drugs?|treatments?)( ?name)?",
    "unit": r"((dose|conc|concentration) ?)?units?",
    "dose": r"((final|drug|compound) )?(doses?|conc|concentrations?)( in)?",
}
"""The columns that have a meaning, and what else people call them."""
_PLATE = re.compile(r"(?<![a-z])plate[-_ #:]*(\d+|[a-z])(?![^\W_])", re.I)
_ROW = re.compile(r"A?[A-Z]", re.I)
_COLUMN = re.compile(r"(\d\d?)([.,]0+)?")
_SUMMARY = re.compile(r"((grand|sub) ?)?totals?:?|(sum|mean|average):?", re.I)


@dataclass(frozen=True)
class Block:
    """One column of a table, or one grid."""

    heading: str
    cells: list[tuple[str, str, Cell]]
    """With the plate and the well of each."""
    column: str = ""
    unit: str = ""


def has_blocks(sheet: Sheet) -> bool:
    return any(map(_is_header, sheet.rows)) or any(_corners(sheet))


def blocks_of(sheets: Sequence[Sheet]) -> list[Block]:
    tables = [block for sheet in sheets for block in _tables(sheet)]
    grids = [grid for sheet in sheets for grid in _grids(sheet)]
    named = {block.column for block in tables + grids}
    return tables + [grid if grid.column else _named_by_content(grid, named) for grid in grids]


def _meaning(heading: str) -> str:
    """Which of HEADINGS it is, if any."""
    words = re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", heading).casefold())
    if unit_in(heading) and not re.search(r"[(\[]", heading):
        words = words[: -1 - heading.count("/")] or words
    text = " ".join(words)
    return next((name for name, forms in HEADINGS.items() if re.fullmatch(forms, text)), "")


def _is_header(row: Sequence[Cell]) -> bool:
    headings = {cell.text for cell in row} - {""}
    meanings = set(map(_meaning, headings))
    if "well" not in meanings:
        return {"row", "column"} < meanings
    # Neither a title such as `Wells, 96` nor the corner of a grid.
    return not any(heading.isdigit() for heading in headings) and len(headings) > 1


def _tables(sheet: Sheet) -> Iterator[Block]:
    starts = [number for number, row in enumerate(sheet.rows) if _is_header(row)]
    plate = _plate_in(sheet.name)
    for start, end in itertools.pairwise([*starts, len(sheet.rows)]):
        plate = _plate_in(_title(sheet, start, 0)) or plate
        yield from _table(sheet, start, end, plate)


def _table(sheet: Sheet, start: int, end: int, plate: str) -> Iterator[Block]:
    header = sheet.rows[start]
    columns = _columns(header)
    keys = ["well"] if "well" in columns else ["row", "column"]
    wells = {}
    for row in range(start + 1, end):
        cells = sheet.rows[row]
        if sheet.delimiter == "," and any(cell.text for cell in cells[len(header) :]):
            raise OrgatkError(
                f"{cells[len(header)].place} is past the last heading. Write decimals with a "
                "point, and put quotes around text that has a comma."
            )
        parts = [sheet.text(row, columns[key]) for key in keys]
        if all(parts) and not _SUMMARY.fullmatch(parts[0]):
            if len(parts) == 2 and parts[0].isdigit() and 1 <= int(parts[0]) <= 26:
                parts[0] = chr(ord("A") + int(parts[0]) - 1)
            wells[row] = sheet.text(row, columns.get("plate", -1)) or plate, "".join(parts)
    for name, index in columns.items():
        if name not in (*keys, "plate"):
            filled = [(*wells[r], sheet.rows[r][index]) for r in wells if sheet.text(r, index)]
            yield Block(header[index].text, filled, name, unit_in(header[index].text))


def _columns(header: Sequence[Cell]) -> dict[str, int]:
    """Beside `compound`, a column `treatment` keeps its own name."""
    meanings = [_meaning(cell.text) for cell in header]
    exact = {m for m, cell in zip(meanings, header, strict=True) if m in cell.text.casefold()}
    columns: dict[str, int] = {}
    for index, (cell, meaning) in enumerate(zip(header, meanings, strict=True)):
        is_second_best = meaning in exact and meaning not in cell.text.casefold()
        name = cell.text if is_second_best else meaning or cell.text
        if name in columns:
            raise OrgatkError(f"{cell.place}: a second column for {name}. Rename one of the two.")
        if name:
            columns[name] = index
    return columns


def _corners(sheet: Sheet) -> Iterator[tuple[int, int]]:
    """The cells that have column numbers to their right, and a row letter below."""
    for row, cells in enumerate(sheet.rows):
        for column in range(len(cells)):
            if _ROW.fullmatch(sheet.text(row, column)) or not _grid_columns(sheet, row, column):
                continue
            if next(_grid_rows(sheet, row, column), None):
                yield row, column


def _grid_columns(sheet: Sheet, row: int, corner: int) -> dict[int, int]:
    """The plate's column in each of the sheet's, for as long as their numbers rise."""
    numbers: dict[int, int] = {}
    for column in range(corner + 1, len(sheet.rows[row])):
        number = _column_number(sheet.text(row, column))
        if number is None or number <= numbers.get(column - 1, -1):
            break
        numbers[column] = number
    return numbers


def _column_number(text: str) -> int | None:
    match = _COLUMN.fullmatch(text)
    return int(match[1]) if match else None


def _require_unbroken(sheet: Sheet, row: int, numbers: dict[int, int]) -> None:
    """The wells beyond a mistyped number would otherwise be lost."""
    column, last = max(numbers.items())
    if _column_number(sheet.text(row, column + 2)) == last + 2:
        raise OrgatkError(f"{sheet.rows[row][column + 1].place} should be the number {last + 1}.")


def _grid_rows(sheet: Sheet, corner: int, column: int) -> Iterator[int]:
    for row in range(corner + 1, len(sheet.rows)):
        if _ROW.fullmatch(sheet.text(row, column)):
            yield row
        elif any(cell.text for cell in sheet.rows[row]):
            return


def _grids(sheet: Sheet) -> Iterator[Block]:
    plate = _plate_in(sheet.name)
    for top, left in _corners(sheet):
        titles = [sheet.text(top, left), _title(sheet, top, left), sheet.name]
        titles = [title for title in titles if title and _meaning(title) not in ("well", "row")]
        plate = next(filter(None, map(_plate_in, titles)), plate)
        numbers = _grid_columns(sheet, top, left)
        _require_unbroken(sheet, top, numbers)
        cells = [
            (plate, f"{sheet.text(row, left)}{number}", sheet.rows[row][column])
            for row in _grid_rows(sheet, top, left)
            for column, number in numbers.items()
            if sheet.text(row, column)
        ]
        headings = [text for title in titles if (text := _PLATE.sub("", title).strip(" -_:,"))]
        heading = next(iter(headings), "")
        meaning = _meaning(re.sub(r"(?i)\b(map|layout)\b", "", heading))
        unit = next(filter(None, map(unit_in, titles)), "")
        yield Block(
            heading, cells, meaning if meaning in ("compound", "dose", "unit") else "", unit
        )


def _named_by_content(grid: Block, named: set[str]) -> Block:
    """A grid is of doses or compounds, unless another one is called that."""
    has_doses = 2 * sum(is_dose(cell) for *_, cell in grid.cells) > len(grid.cells)
    column = "dose" if has_doses else "compound"
    return replace(grid, column=grid.heading or column if column in named else column)


def _title(sheet: Sheet, top: int, left: int) -> str:
    """The lone text just above a block."""
    for row in range(top - 1, max(top - 3, -1), -1):
        if texts := [text for c in range(left, left + 3) if (text := sheet.text(row, c))]:
            return texts[0] if len(set(texts)) == 1 and not _ROW.fullmatch(texts[0]) else ""
    return ""


def _plate_in(title: str) -> str:
    match = _PLATE.search(title)
    return match[1] if match else ""

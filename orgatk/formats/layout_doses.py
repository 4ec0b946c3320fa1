"""Doses as people write them: with either decimal mark, and a unit in the cell or the heading."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from orgatk.errors import OrgatkError
from orgatk.formats.layout_sheets import Cell

VEHICLES = frozenset({"vehicle", "veh", "dmso", "control", "ctrl", "untreated", "mock"})
"""Words that stand for a dose of 0."""
MISSING = frozenset({"", "-", "\N{EN DASH}", "na", "n/a", "#n/a", "nan", "none", "null", "empty"})
PREFIXES = {"": 1, "m": 1e-3, "µ": 1e-6, "n": 1e-9, "p": 1e-12}
UNITS = {
    **{f"{prefix}M": ("molar", size) for prefix, size in PREFIXES.items()},
    **{f"{prefix}mol/L": ("molar", size) for prefix, size in PREFIXES.items()},
    **{f"{prefix}g/L": ("mass", size) for prefix, size in PREFIXES.items()},
    **{f"{prefix}g/mL": ("mass", 1000 * size) for prefix, size in PREFIXES.items()},
    **{unit: (unit, 1) for unit in ("%", "Gy", "U/mL", "IU/mL")},
}
"""What each one measures, and its size among those that measure the same."""
_UNIT = "|".join(unit.replace("µ", "[µu]") for unit in sorted(UNITS, key=len, reverse=True))
_NUMBER = r"(?:\d{1,3}(?:[ '\u2019]\d{3})+|\d|[.,]\d)(?:[.,]?\d)*\.?(?:e[-+]?\d{1,3})?"
_DOSE = re.compile(rf"\+?(?P<number>{_NUMBER}) ?(?P<unit>[^\W\d][^\s,;+]*|%)?", re.I)
_UNIT_IN_HEADING = re.compile(rf"(?<![^\W_])({_UNIT})[)\]]?:?$|[(\[]({_UNIT})[)\]]", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,])\d{3}(?:(?P=mark)\d{3})*")
_NAME_FIRST = r"(?P<name>.+?)[ _:;,@|/(]+(?P<dose>{dose})\)?"
_DOSE_FIRST = r"(?P<dose>{dose})[ _]+(?P<name>.+)"


@dataclass(frozen=True)
class Dose:
    amount: float
    unit: str
    cell: Cell = field(compare=False)


def unit_named(text: str) -> str:
    """The usual spelling, as µM for uM. One that is not known stays as it is."""
    spelling = text.casefold().replace("u", "\N{GREEK SMALL LETTER MU}")
    for unit in UNITS:
        if spelling == unit.casefold().replace("u", "\N{GREEK SMALL LETTER MU}"):
            return unit
    return text


def unit_in(heading: str) -> str:
    match = _UNIT_IN_HEADING.search(heading)
    return unit_named(match[1] or match[2]) if match else ""


def is_dose(cell: Cell) -> bool:
    match = _DOSE.fullmatch(cell.text)
    return bool(match and (not match["unit"] or unit_named(match["unit"]) in UNITS))


def split_treatments(cells: Sequence[Cell]) -> list[tuple[Cell, Cell | None]]:
    """The compound and the dose of cells such as `Taxol 10 nM`.

    A number with no unit may be part of a name, as in `AZD 8055`. It is taken for a dose only
    where some cell ends in a fraction.
    """
    has_fractions = any(re.search(r"[ _:;@|/(]0[.,]\d+\)?$", cell.text) for cell in cells)
    with_unit = rf"{_NUMBER} ?(?:{_UNIT})"
    forms = [_NAME_FIRST.format(dose=with_unit), _DOSE_FIRST.format(dose=with_unit)]
    forms.append(_NAME_FIRST.format(dose=_NUMBER if has_fractions else "0"))

    def split(cell: Cell) -> tuple[Cell, Cell | None]:
        for form in forms:
            if match := re.fullmatch(form, cell.text, re.I):
                return replace(cell, text=match["name"]), replace(cell, text=match["dose"])
        return cell, None

    return [split(cell) for cell in cells]


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """Those that the cells show beyond doubt: `0,5` does, and `1,500` does not."""
    matches = (_DOSE.fullmatch(cell.text) for cell in cells if cell.number is None)
    numbers = (match["number"] for match in matches if match)
    return {_last_mark(number) for number in numbers if not _GROUPED.fullmatch(number)} - {""}


def parse_dose(cell: Cell, unit: str, marks: set[str]) -> Dose | None:
    """`unit` is for a cell that has none, and `marks` are the file's decimal marks."""
    if cell.text.casefold() in MISSING:
        return None
    if cell.text.casefold() in VEHICLES:
        return Dose(0, unit, cell)
    if match := _DOSE.fullmatch(cell.text):
        amount = _amount(match["number"], marks, cell) if cell.number is None else cell.number
        if math.isfinite(amount):
            return Dose(float(amount), unit_named(match["unit"] or unit), cell)
    raise OrgatkError(
        f"{cell.place}: {cell.text!r} is not a dose. Write a number from 0 up, such as 0.5 or "
        "500 nM, or leave the cell empty."
    )


def in_one_unit(doses: Sequence[Dose]) -> list[Dose]:
    """The doses of one compound, in the unit of the highest."""
    given = [dose for dose in doses if dose.amount] or doses
    kinds = [UNITS.get(dose.unit, (dose.unit, 1)) for dose in given]
    for dose, (kind, _) in zip(given, kinds, strict=True):
        if dose.amount and kind != kinds[0][0]:
            raise OrgatkError(
                f"{dose.cell.place}: {dose.cell.text!r} cannot be compared with "
                f"{given[0].cell.text!r}. Write all the doses of a compound with the same unit."
            )

    def size(dose: Dose) -> float:
        return UNITS.get(dose.unit, ("", 1))[1]

    top = max(given, key=lambda dose: dose.amount * size(dose))
    # Rounding makes 100 nM and 0.1 µM the same dose.
    amounts = (float(f"{dose.amount * size(dose) / size(top):.12g}") for dose in doses)
    return [Dose(amount, top.unit, dose.cell) for amount, dose in zip(amounts, doses, strict=True)]


def _amount(number: str, marks: set[str], cell: Cell) -> float:
    number = re.sub(r"[ '\u2019]", "", number)
    mark = _last_mark(number)
    if _GROUPED.fullmatch(number):
        if number.count(mark) > 1 or marks == {",", "."} - {mark}:
            return float(number.replace(mark, ""))
        if marks != {mark}:
            raise OrgatkError(
                f"{cell.place}: {number} could be {number.replace(mark, '')} or a fraction. "
                f"Write {number.replace(mark, '')} or {number}0."
            )
    whole, _, fraction = number.rpartition(mark) if mark else (number, "", "")
    if _GROUPED.fullmatch(whole) and mark not in whole:
        whole = re.sub("[.,]", "", whole)
    try:
        return float(f"{whole}.{fraction}" if mark else whole)
    except ValueError:
        return math.nan


def _last_mark(number: str) -> str:
    return "".join(re.findall("[.,]", number)[-1:])

"""A plate's layout: the compound, the dose and whatever else is known of each well."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from orgatk.errors import OrgatkError, first_few
from orgatk.formats.layout_blocks import Block, blocks_of, has_blocks
from orgatk.formats.layout_doses import (
    MISSING,
    Dose,
    decimal_marks,
    in_one_unit,
    parse_dose,
    split_treatments,
)
from orgatk.formats.layout_sheets import Cell, read_sheets

log = logging.getLogger(__name__)
MOST_NAMED = 24
WellKey = tuple[str, str]
"""A plate and a well, spelled so that they compare. The plate is empty where there is just one."""


def well_key(well: str, plate: str = "") -> WellKey:
    """The same for `A1`, `a01` and `A-01`, and for the plates `1`, `P1` and `Plate 01`."""
    return re.sub(r"^(plate|p) ", "", _spelled(plate)), _spelled(well)


def _spelled(name: str) -> str:
    words = re.findall(r"[^\W\d_]+|\d+", name.casefold())
    return " ".join(word.lstrip("0") or "0" for word in words)


def well_name(well: str, plate: str = "") -> str:
    return f"{well} of plate {plate}" if plate else well


@dataclass(frozen=True)
class Layout:
    path: Path
    columns: tuple[str, ...]
    """All but the plate and the well. `dose` holds numbers, and the others text."""
    wells: Mapping[WellKey, Mapping[str, Any]]
    """Each has every column, with None for an empty cell."""
    names: Mapping[WellKey, str]

    def join(self, fields: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """The columns for each image, by its `well` and `plate`.

        They are None for a well that the layout lacks. Wells on one side only are named in
        warnings. A layout with no plates of its own serves every plate.
        """
        if not all(each.get("well") for each in fields):
            raise OrgatkError(
                f"The images' names do not say which well of {self.path} they show. Give a "
                r"--pattern with a group for it, such as '(?P<well>[A-P]\d+)_t(?P<time>\d+)'."
            )
        keys = [self._key_of(each) for each in fields]
        imaged = {
            key: well_name(each["well"], each["plate"] if key[0] else "")
            for key, each in zip(keys, fields, strict=True)
        }
        unlisted = [name for key, name in imaged.items() if key not in self.wells]
        unseen = [name for key, name in self.names.items() if key not in imaged]
        if len(unlisted) == len(imaged):
            raise OrgatkError(
                f"{self.path} has the wells {first_few(unseen, 3)}, but the images are of "
                f"{first_few(unlisted, 3)}. Name them alike, in the layout or by --pattern."
            )
        if unlisted:
            log.warning("Not in %s: %s.", self.path, _listed(unlisted))
        if unseen:
            log.warning("In %s, but with no image: %s.", self.path, _listed(unseen))
        return [dict(self.wells.get(key) or dict.fromkeys(self.columns)) for key in keys]

    def _key_of(self, fields: Mapping[str, Any]) -> WellKey:
        shared = well_key(fields["well"])
        if not (plates := self._plates):
            return shared
        if fields.get("plate"):
            return well_key(fields["well"], fields["plate"])
        if len(plates) > 1:
            raise OrgatkError(
                f"{self.path} describes {len(plates)} plates. Say which one each image is of, "
                "with a group such as (?P<plate>[^/]+) in --pattern."
            )
        return min(plates), shared[1]

    @cached_property
    def _plates(self) -> set[str]:
        return {plate for plate, _ in self.wells} - {""}


def read_layout(path: Path) -> Layout:
    """From CSV, TSV or XLSX: a table with a `well` column, or grids shaped like the plate."""
    sheets = read_sheets(path, has_blocks)
    blocks = _with_doses_apart(blocks_of(sheets))
    if not any(block.cells for block in blocks):
        raise OrgatkError(
            f"{path} describes no wells. Give it the headings well, compound and dose with a row "
            "for each well, or a grid with 1, 2, 3 along its top and A, B, C down its side."
        )
    doses = [cell for block in blocks if block.column == "dose" for *_, cell in block.cells]
    # Spreadsheets part cells with semicolons where the comma is the decimal mark.
    marks = decimal_marks(doses) or (set() if sheets[0].delimiter == ";" else {"."})
    if marks == {"."} and not decimal_marks(doses) and any("," in cell.text for cell in doses):
        marks = set()
    wells, names = _gathered(blocks, marks)
    _unify_compounds(wells)
    columns = dict.fromkeys(block.column for block in blocks)
    if any(well.get("unit") for well in wells.values()):
        columns["unit"] = None
    rows = {key: {column: well.get(column) for column in columns} for key, well in wells.items()}
    return Layout(path, tuple(columns), rows, names)


def _with_doses_apart(blocks: list[Block]) -> list[Block]:
    """Where the layout has no doses of its own, they may stand beside the compounds' names."""
    if any(block.column == "dose" for block in blocks):
        return blocks
    parted = []
    for block in blocks:
        if block.column != "compound":
            parted.append(block)
            continue
        pairs = split_treatments([cell for *_, cell in block.cells])
        wells = [
            (plate, well, *pair) for (plate, well, _), pair in zip(block.cells, pairs, strict=True)
        ]
        parted.append(replace(block, cells=[(p, w, name) for p, w, name, _ in wells]))
        if doses := [(p, w, dose) for p, w, _, dose in wells if dose]:
            parted.append(replace(block, column="dose", cells=doses))
    return parted


def _gathered(
    blocks: Sequence[Block], marks: set[str]
) -> tuple[dict[WellKey, dict[str, Any]], dict[WellKey, str]]:
    """Each well's values and its name. A well may be repeated, but not contradicted."""
    wells: dict[WellKey, dict[str, Any]] = defaultdict(dict)
    names: dict[WellKey, str] = {}
    first: dict[tuple[WellKey, str], Cell] = {}
    for block in sorted(blocks, key=lambda block: block.column != "unit"):
        for plate, well, cell in block.cells:
            key = well_key(well, plate)
            value: Dose | str | None = cell.text
            if block.column == "dose":
                value = parse_dose(cell, wells[key].get("unit") or block.unit, marks)
            elif block.column in ("compound", "unit") and cell.text.casefold() in MISSING:
                value = None
            if value is None:
                continue
            names.setdefault(key, well_name(well, plate))
            earlier = first.setdefault((key, block.column), cell)
            if wells[key].setdefault(block.column, value) != value:
                raise OrgatkError(
                    f"{cell.place}: well {names[key]} has the {block.column} {cell.text!r} here, "
                    f"and {earlier.text!r} before. Remove one, or add a column `plate` if they "
                    "are of different plates."
                )
    return {key: wells[key] for key in names}, names


def _unify_compounds(wells: Mapping[WellKey, dict[str, Any]]) -> None:
    """Give each compound one spelling, and its doses one unit."""
    spellings: dict[str, str] = {}
    dosed = defaultdict(list)
    for well in wells.values():
        if name := well.get("compound"):
            well["compound"] = spellings.setdefault(name.casefold(), name)
        if "dose" in well:
            dosed[well.get("compound")].append(well)
    for group in dosed.values():
        for well, dose in zip(group, in_one_unit([well["dose"] for well in group]), strict=True):
            well.update(dose=dose.amount, unit=dose.unit or None)


def _listed(wells: Sequence[str]) -> str:
    count = "well" if len(wells) == 1 else f"{len(wells)} wells,"
    return f"{count} {first_few(wells, MOST_NAMED)}"

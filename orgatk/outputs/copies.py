"""The pictures that orgatk has written into a folder, which must not be counted as more wells."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from orgatk.formats import json_file
from orgatk.outputs.atomic import write_whole

LIST_NAME = ".orgatk-copies"
_BY_PRODUCT = re.compile(
    r"(.+?)_(cp_masks|(cp_)?outlines|(cp_)?flows|cp_output|dP|dP_cp_masks|cellprob)", re.IGNORECASE
)
"""As Cellpose names what it saves beside an image."""


def note_copies(folder: Path, names: Iterable[str], categories: Sequence[str] = ()) -> None:
    """`categories` are those of an export."""
    earlier = _list_in(folder)
    files = sorted({*earlier["files"], *names})
    kinds = list(categories or earlier["categories"])
    write_whole(folder / LIST_NAME, json_file.dumps({"files": files, "categories": kinds}))


def exported_categories(folder: Path) -> list[str]:
    return _list_in(folder)["categories"]


def copies_among(files: Sequence[Path]) -> set[Path]:
    listed = cache(lambda folder: {folder / name for name in _list_in(folder)["files"]})
    return {file for file in files if any(file in listed(folder) for folder in file.parents)}


def by_products_among(files: Sequence[Path]) -> set[Path]:
    """Masks, outlines and flows that are named after another of the files."""
    stems = {file.stem for file in files}
    return {f for f in files if (match := _BY_PRODUCT.fullmatch(f.stem)) and match[1] in stems}


def _list_in(folder: Path) -> dict[str, list[str]]:
    if not (path := folder / LIST_NAME).is_file():
        return {"files": [], "categories": []}
    document = json_file.loads(json_file.read_bytes(path), str(path))
    with json_file.parsing(str(path), "its list"):
        return {key: list(map(str, document[key])) for key in ("files", "categories")}

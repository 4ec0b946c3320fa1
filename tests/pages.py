"""What the tests that follow a page of the docs share."""

import csv
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def commands_of(page: str) -> list[str]:
    """Its command lines, without the leading `orgatk`."""
    return re.findall(r"^orgatk (.*)", (DOCS / page).read_text("utf-8"), re.MULTILINE)


def rows_of(path: str | Path) -> list[dict[str, str]]:
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))

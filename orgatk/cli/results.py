"""Where a command's result goes without -o, and how it is printed."""

import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import typer

from orgatk.choices import PIPE
from orgatk.errors import SOME_UNREADABLE, first_few

log = logging.getLogger(__name__)


def beside(source: Path, ending: str) -> Path:
    if source == PIPE:
        return Path(ending)
    source = source.resolve() if source.name in ("", "..") else source
    return source.with_name(f"{source.name if source.is_dir() else source.stem}.{ending}")


def piped_or_beside(source: Path, ending: str) -> Path:
    return beside(source, ending) if sys.stdout.isatty() else PIPE


def end_batch(unreadable: Sequence[str], skip_bad: bool) -> None:
    """Work goes on past a broken image, and the exit status then says so."""
    if unreadable:
        log.warning("%d images could not be read: %s", len(unreadable), first_few(unreadable))
        if not skip_bad:
            raise typer.Exit(SOME_UNREADABLE)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], caption: str = "") -> None:
    """The first column names the rows, and the others hold numbers."""
    lines = [header, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *numbers in lines:
        print(name.ljust(first), *map(str.rjust, numbers, widths), sep="  ")
    if caption:
        print(caption)

"""Results as a table on standard output."""

from collections.abc import Iterable, Sequence


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], caption: str = "") -> None:
    """The first column names the rows, and the others hold numbers."""
    lines = [header, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *numbers in lines:
        print(name.ljust(first), *map(str.rjust, numbers, widths), sep="  ")
    if caption:
        print(caption)

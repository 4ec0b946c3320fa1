"""The EC50 of a real forskolin swelling assay, from its published masks and from its images."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import Results, print_table
from orgatk.choices import TAIL_SCORE

PATTERN = r"(?P<well>W\d+)_T(?P<time>\d+)"


def figures(folder: Path) -> list[str]:
    with (folder / "curves.csv").open(encoding="utf-8") as file:
        [curve] = csv.DictReader(file)
    if curve["ec50"] == "NA":
        return [f"none: {curve['status']}", ""]
    ec50, low, high = (f"{float(curve[key]):.3f}" for key in ("ec50", "ec50_low", "ec50_high"))
    return [ec50, f"{low} to {high}"]


def main(
    data: Annotated[Path, typer.Argument(help="Holds images/, masks/ and layout.csv.")],
    work: Path = Path("results/swelling"),
) -> None:
    results = Results(work)
    masks = results.made("masks.json", "convert", data / "masks")
    found = results.made("found.json", "predict", data / "images", "--min-score", TAIL_SCORE)
    tracks = results.made("tracks.json", "track", found, "--pattern", PATTERN)
    cases: dict[str, list[object]] = {
        "CellProfiler's masks": [masks],
        "The built-in model's finds": [found],
        "Its tracks": [tracks],
        "Its finds, with `--organoids all`": [found, "--organoids", "all"],
    }
    plate = "--pattern", PATTERN, "--layout", data / "layout.csv"
    rows = (
        [name, *figures(results.made(f"response-{number}", "response", *words, *plate))]
        for number, (name, words) in enumerate(cases.items())
    )
    print_table(("Outlines", "EC50, µM", "95% interval"), rows)


if __name__ == "__main__":
    typer.run(main)

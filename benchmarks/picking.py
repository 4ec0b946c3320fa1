"""How many large organoids the crops of `pick` cut, and how much labelling they ask for."""

import csv
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from benchmarks.harness import orgatk, print_table
from orgatk.data.dataset import Dataset
from orgatk.data.footprint import Box
from orgatk.formats.datasets import read_dataset

LARGE = 200
"""The longer side of an organoid's box, in pixels."""
WHOLE = 0.98
"""An outline is drawn no more exactly than this share of its area."""
OPTIONS = (), ("-n", 4), ("--crop", 512)
HEADER = "Options", "Crops", "Fields", "Organoids a crop", "Large: whole", "Large: cut", "All: cut"


def boxes_in(folder: Path) -> list[tuple[str, Box]]:
    rows = csv.DictReader((folder / "picked.csv").read_text().splitlines())
    return [
        (row["source"], (int(row["left"]), int(row["top"]), int(row["right"]), int(row["bottom"])))
        for row in rows
    ]


def row(truth: Dataset, crops: Sequence[tuple[str, Box]]) -> list[object]:
    """Organoids are counted once, by the crop that shows most of them, if any shows them."""
    shown, large, counts = [], [], []
    for image in truth.images:
        masks = [instance.mask for instance in image.objects]
        shares = [
            [mask.within(*box).sum() / mask.area for mask in masks]
            for name, box in crops
            if name == image.name
        ]
        counts += [np.count_nonzero(each) for each in shares]
        shown += np.max([*shares, [0] * len(masks)], 0).tolist()
        large += [mask.length >= LARGE for mask in masks]
    whole = np.array(shown) >= WHOLE
    cut = (np.array(shown) > 1 - WHOLE) & ~whole
    return [
        len(crops),
        f"{len({name for name, _ in crops})} of {len(truth.images)}",
        f"{np.median(counts):.0f} ({min(counts)} to {max(counts)})",
        whole[large].sum(),
        cut[large].sum(),
        f"{cut.sum() / (cut | whole).sum():.0%}",
    ]


def main(labels: Annotated[Path, typer.Argument(help="Whole fields, fully labelled.")]) -> None:
    truth = read_dataset(labels)

    def measured(options: Sequence[object]) -> list[object]:
        with TemporaryDirectory() as folder:
            orgatk("pick", labels, *options, "-o", folder)
            return [" ".join(map(str, options)) or "None", *row(truth, boxes_in(Path(folder)))]

    print_table(HEADER, map(measured, OPTIONS))


if __name__ == "__main__":
    typer.run(main)

"""`measure`'s lumen share, wall darkness and buds, against what the simulator drew."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import typer

from benchmarks.harness import print_table
from orgatk.analysis.measurements import MORPHOLOGY, measurements_of
from orgatk.choices import Morphology, Optics
from orgatk.data.dataset import Image
from orgatk.simulation.scene import Request
from orgatk.simulation.well import sown_well

KINDS: tuple[Morphology, ...] = "cystic", "dense", "budded"
SIZE = 320
CONDITIONS: dict[str, tuple[Optics, bool]] = {
    "Plain brightfield": ("brightfield", False),
    "Brightfield, varied and messy": ("brightfield", True),
    "Oblique light, varied and messy": ("oblique", True),
    "Phase contrast, varied and messy": ("phase", True),
    "Fluorescence, varied and messy": ("fluorescence", True),
}


def organoids(optics: Optics, varied: bool, fields: int, seed: int) -> pd.DataFrame:
    """The measurements of true outlines that are wholly in the image, and `true_` ones."""
    rng, tables = np.random.default_rng(seed), []
    for kind in KINDS * fields:
        request = Request(SIZE, morphology=kind, optics=optics, varied=varied)
        well = sown_well(request.scene(rng), rng)
        if truth := well.truth():
            columns = measurements_of(Image("", SIZE, SIZE, None, tuple(truth)), well.photograph())
            anatomies = pd.DataFrame([well.anatomies[instance.mask] for instance in truth])
            tables.append(pd.DataFrame(columns).join(anatomies.add_prefix("true_")))
    table = pd.concat(tables, ignore_index=True).astype({"true_buds": float})
    return table[~table.touches_border & (table.equivalent_diameter_px >= 20)]


def agreement(table: pd.DataFrame) -> Iterator[str]:
    yield str(len(table))
    for name in MORPHOLOGY:
        ours, true = table[name], table[f"true_{name}"]
        if (missing := ours.isna().mean()) > 0.5:
            yield f"NA for {missing:.0%}"
        else:
            yield f"{(ours - true).abs().mean():.2f} (r = {ours.corr(true):.2f})"


def main(fields: int = 20, seed: int = 1) -> None:
    tables = {name: organoids(*each, fields, seed) for name, each in CONDITIONS.items()}
    header = "Images", "Organoids", *MORPHOLOGY
    print_table(header, ([name, *agreement(table)] for name, table in tables.items()))
    kinds = tables["Plain brightfield"].groupby("true_morphology")
    rows = (
        [kind, *(f"{own[n].mean():.2f} ({own[f'true_{n}'].mean():.2f})" for n in MORPHOLOGY)]
        for kind, own in kinds
    )
    print_table(("Means in plain brightfield (true)", *MORPHOLOGY), rows)
    print("\nSorted rightly by two buds or more, and else by a lumen share over 0.5:")
    for name, table in tables.items():
        kind = np.select([table.buds >= 2, table.lumen_share > 0.5], ["budded", "cystic"], "dense")
        print(f"{name}: {(kind == table.true_morphology).mean():.0%}")


if __name__ == "__main__":
    typer.run(main)

"""The bias in counts and areas from sparse to dense fields, and the false finds in empty wells."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.few_labels import DataArg
from benchmarks.harness import Results, print_table
from benchmarks.inputs import plate
from orgatk.data.dataset import Image
from orgatk.formats.datasets import read_dataset
from orgatk.metrics.matching import HIT_IOU, Comparison
from orgatk.metrics.pairing import pair_images
from orgatk.simulation.scene import Scene

HEADER = "Fields", "Objects a field", "Count, %", "Total area, %", "An object's area, %", "False"
REAL_GROUPS = "Sparsest", "Sparse", "Dense", "Densest"
SIMULATED_OBJECTS = 0, 2, 9, 20, 40
FIELDS = 50

Pairs = Sequence[tuple[Image, Image]]


def row(name: str, pairs: Pairs) -> list[str]:
    """Biases are of the sums over the fields, and for one object the median over those found."""
    comparison = Comparison.of(pairs)
    links = comparison.pairs(0)[0]
    hits, found, true = links[links.iou > HIT_IOU], comparison.found, comparison.true
    false = f"{(len(found) - len(hits.iou)) / len(pairs):.2f}"
    if not len(true):
        return [name, "0", "", "", "", false]
    ratios = (
        len(found) / len(true),
        found.areas.sum() / true.areas.sum(),
        np.median(found.areas[hits.rows] / true.areas[hits.columns]),
    )
    biases = (f"{100 * (ratio - 1):+.1f}" for ratio in ratios)
    return [name, f"{len(true) / len(pairs):.0f}", *biases, false]


def main(
    data: DataArg,
    model: Annotated[Path, typer.Argument(help="A model of M-OrgaQuant.")],
    steps: Annotated[int, typer.Option(help="For the model of simulated fields.")] = 150,
    work: Path = Path("results/bias"),
) -> None:
    results = Results(work)

    def predicted(truth: Path, model: Path) -> Pairs:
        found = results.made(f"found-{truth.name}", "predict", truth, "--model", model)
        return pair_images(read_dataset(truth), read_dataset(found))

    # Ranked by the labels alone, the densest fields would be those that were most keenly labelled.
    real = sorted(
        predicted(data / "test.json", model), key=lambda pair: sum(len(i.objects) for i in pair)
    )
    groups = np.array_split(range(len(real)), len(REAL_GROUPS))
    rows = (row(n, [real[i] for i in group]) for n, group in zip(REAL_GROUPS, groups, strict=True))
    print_table(HEADER, rows)

    labels = results.made("simulated", "simulate") / "labeled.json"
    teacher = results.made("teacher.safetensors", "train-teacher", labels, "--steps", steps)
    plates = (plate(work / f"{n}.json", FIELDS, Scene(objects=n)) for n in SIMULATED_OBJECTS)
    print_table(HEADER, (row("Simulated", predicted(truth, teacher)) for truth in plates))


if __name__ == "__main__":
    typer.run(main)

"""Models from a few labelled images, with default settings, scored on their test images."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import SCORE_NAMES, Results, figures, print_table, scores
from orgatk.formats.datasets import read_dataset, write_dataset

DataArg = Annotated[
    Path, typer.Argument(help="Holds labeled-15.json, labeled-76.json, test.json and unlabeled/.")
]
MINUTES = {"15": 30, "76": 30, "3": 10, "organoid-id": 5}
COLUMNS = SCORE_NAMES | {"count_bias": "Count, %", "sparse_count_bias": "In the sparsest, %"}


def main(
    data: Annotated[Path, typer.Argument(help="Holds m-orgaquant/ and organoid-id/.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(MINUTES)}.")] = None,
    work: Path = Path("results/few-labels"),
) -> None:
    results, tiles = Results(work), data / "m-orgaquant"

    def labels(name: str) -> Path:
        if name != "3":
            return tiles / f"labeled-{name}.json"
        fifteen = read_dataset(labels("15"))
        fullest = sorted(fifteen.images, key=lambda image: -len(image.objects))[:3]
        write_dataset(fifteen.with_images(fullest), work / "labeled-3.json")
        return work / "labeled-3.json"

    def models(name: str) -> Iterator[tuple[str, Path, Path]]:
        clock = "--minutes", MINUTES[name]
        if name == "organoid-id":
            command = "train-teacher", data / name / "train.json", *clock
            yield "teacher", results.made(f"{name}.safetensors", *command), data / name
        else:
            folder = results.made(
                name, "run", labels(name), "--unlabeled", tiles / "unlabeled", *clock
            )
            yield from (
                (role, folder / f"{role}.safetensors", tiles) for role in ("teacher", "student")
            )

    def rows() -> Iterator[list[str]]:
        for name in only or MINUTES:
            for role, model, folder in models(name):
                measure = partial(scores, folder / "test.json", "--model", model)
                yield [name, role, *figures(results.get(f"{name} {role}", measure), COLUMNS)]

    print_table(("Labels", "Model", *COLUMNS.values()), rows())


if __name__ == "__main__":
    typer.run(main)

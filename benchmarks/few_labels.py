"""Models from a few labelled images, with default settings, scored on their test images."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import SCORE_NAMES, Results, figures, print_table, scores
from orgatk.curation.regions import region_of
from orgatk.formats.datasets import read_dataset, write_dataset

DataArg = Annotated[
    Path, typer.Argument(help="Holds labeled-15.json, labeled-76.json, test.json and unlabeled/.")
]
MINUTES = {"15": 30, "76": 30, "3": 10, "organoid-id": 5, "goat": 5}
COLUMNS = SCORE_NAMES | {"count_bias": "Count, %", "sparse_count_bias": "In the sparsest, %"}


def main(
    data: Annotated[Path, typer.Argument(help="Holds m-orgaquant/, organoid-id/ and goat/.")],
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

    def halves_of_goat(side: int) -> Path:
        """It has no test images, so one half of each field is scored, left and right in turn."""
        fields, halves = read_dataset(data / "goat" / "dev.json"), []
        for number, field in enumerate(fields.images):
            left = (side + number) % 2 * field.width // 2
            halves.append(region_of(field, (left, 0, left + field.width // 2, field.height)))
        write_dataset(fields.with_images(halves), work / f"goat-{side}.json")
        return work / f"goat-{side}.json"

    def models(name: str) -> Iterator[tuple[str, Path | str, Path]]:
        clock = "--minutes", MINUTES[name]
        if name == "organoid-id":
            train, test = data / name / "train.json", data / name / "test.json"
        elif name == "goat":
            train, test = map(halves_of_goat, (0, 1))
            yield "built-in", "builtin", test
        else:
            run = results.made(
                name, "run", labels(name), "--unlabeled", tiles / "unlabeled", *clock
            )
            for role in "teacher", "student":
                yield role, run / f"{role}.safetensors", tiles / "test.json"
            return
        yield "teacher", results.made(f"{name}.safetensors", "train-teacher", train, *clock), test

    def rows() -> Iterator[list[str]]:
        for name in only or MINUTES:
            for role, model, test in models(name):
                measure = partial(scores, test, "--model", model)
                yield [name, role, *figures(results.get(f"{name} {role}", measure), COLUMNS)]

    print_table(("Labels", "Model", *COLUMNS.values()), rows())


if __name__ == "__main__":
    typer.run(main)

"""Mask R-CNN and DiskMask on four data sets, with equal training time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import Results, Timing, figures, linked, orgatk, print_table, scores, steady
from orgatk.formats.datasets import read_dataset

LABELS = {
    "m-orgaquant": "labeled-15.json",
    "organoid-id": "train.json",
    "isbi15": "train.json",
    "bbbc010": "train.json",
}
ARCHITECTURES = "maskrcnn", "diskmask"
TIMED_IMAGES = 50
SHOWN = {"map": "mAP", "f1": "F1", "ap_dsb50": "AP_dsb", "severe_recall": "Severe recall"}


def main(
    data: Annotated[Path, typer.Argument(help="Holds a folder for each data set.")],
    minutes: float = 5,
    only: Annotated[list[str] | None, typer.Option(help="Data sets. Repeatable.")] = None,
    arch: Annotated[list[str] | None, typer.Option(help="Architectures. Repeatable.")] = None,
    work: Path = Path("results/architectures"),
) -> None:
    results = Results(work)

    def measure(name: str, architecture: str, key: str) -> dict[str, float]:
        model, options = (
            work / f"{key}.safetensors",
            ("--arch", architecture, "--imagenet", "--minutes", minutes),
        )
        timing = orgatk("train-teacher", data / name / LABELS[name], *options, "-o", model)
        return scores(data / name / "test.json", "--model", model) | {"peak": timing.megabytes}

    def pace(name: str, key: str) -> float:
        files = [path for path in read_dataset(data / name / "test.json").files if path.is_file()]
        rest = "--model", work / f"{key}.safetensors", "-o", work / "found.json"

        def predict(count: int) -> Timing:
            return orgatk("predict", linked(files, count, work / name), *rest)

        return steady(predict, 2, TIMED_IMAGES)["each"]

    def rows() -> Iterator[list[str]]:
        for name in only or LABELS:
            for architecture in arch or ARCHITECTURES:
                key = f"{name}-{architecture}-{minutes:g}"
                result = results.get(key, partial(measure, name, architecture, key))
                seconds = results.get(f"{key} pace", partial(pace, name, key))
                costs = f"{1000 * seconds:.0f}", f"{result['peak']:,.0f}"
                yield [name, architecture, *figures(result, SHOWN), *costs]

    print_table(
        ("Data set", "Architecture", *SHOWN.values(), "ms an image", "Training, MB"), rows()
    )


if __name__ == "__main__":
    typer.run(main)

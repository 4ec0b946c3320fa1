"""The CUDA tests and timings. It needs no network once weights are cached."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import (
    SCORE_NAMES,
    Timing,
    figures,
    linked,
    orgatk,
    peer,
    print_table,
    scores,
    steady,
)
from benchmarks.speed import HEADER, rate_row
from orgatk.formats.datasets import read_dataset
from orgatk.presets import DEFAULT

OBJECTS = 15


def main(
    data: Annotated[Path | None, typer.Option(help="M-OrgaQuant, not simulated images.")] = None,
    tests: bool = True,
    device: str = "cuda",
    size: Annotated[float, typer.Option(help="Scales every job.")] = 1,
    work: Path = Path("results/cuda"),
) -> None:
    if tests:
        subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "tests/models/test_devices.py"], check=True
        )
    if data:
        labels, unlabeled = data / "labeled-15.json", data / "unlabeled"
    else:
        orgatk("simulate", "-o", work, "--size", 448, "--objects", OBJECTS)
        labels, unlabeled = work / "labeled.json", work / "unlabeled.json"
    on, model = ("--device", device), work / "run/student.safetensors"
    test = labels.with_name("test.json")
    images = [path for path in read_dataset(test).files if path.is_file()]

    def scaled(count: int) -> int:
        return max(round(count * size), 3)

    sources = labels, "--unlabeled", unlabeled
    run = orgatk("run", *sources, "--minutes", max(3 * size, 2), *on, "--force", "-o", model.parent)
    result = figures(scores(test, "--model", model, *on))
    print_table(("`run`, s", *SCORE_NAMES.values()), [(f"{run.seconds:.0f}", *result)])

    def predict(count: int) -> Timing:
        folder = linked(images, count, work / "images")
        return orgatk("predict", folder, "--model", model, *on, "-o", work / "found.json")

    def peer_predict(count: int) -> Timing:
        return peer("torchvision-predict", linked(images, count, work / "images"), OBJECTS, *on)

    def train(steps: int) -> Timing:
        out = "--force", "-o", work / "timed.safetensors"
        return orgatk("train-teacher", labels, "--steps", steps, *on, *out)

    def peer_train(steps: int) -> Timing:
        return peer("torchvision-train", labels, "--steps", steps, "--batch", batch, *on)

    batch = DEFAULT.training.teacher_batch * DEFAULT.training.cuda_batch_factor
    jobs = (
        ("`predict`, an image", (predict, 100, 1500), (peer_predict, 10, 300)),
        (f"a step of {batch} images", (train, 30, 190), (peer_train, 10, 80)),
    )
    print_table(
        HEADER,
        (
            rate_row(job, "torchvision", *(steady(f, few, few + scaled(n)) for f, few, n in pair))
            for job, *pair in jobs
        ),
    )


if __name__ == "__main__":
    typer.run(main)

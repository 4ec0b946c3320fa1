"""The CUDA tests and timings, on simulated images. It needs no network once weights are cached."""

import subprocess
import sys
from pathlib import Path

import typer

from benchmarks import inputs
from benchmarks.harness import Timing, linked, orgatk, peer, print_table, scores, steady
from benchmarks.speed import HEADER, rate_row
from orgatk.data.simulate import Scene
from orgatk.presets import DEFAULT

FIELDS = Scene(448, 15)


def main(work: Path = Path("results/cuda"), device: str = "cuda", size: float = 1) -> None:
    """`size` scales every job, so that the script itself can be tried on a CPU."""
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", "tests/test_devices.py"])
    on, model = ("--device", device), work / "run/student.safetensors"
    orgatk("simulate", "-o", work, "--size", FIELDS.size, "--objects", FIELDS.objects)
    labels, plate = work / "labeled.json", inputs.plate(work / "plate.json", 50, FIELDS)
    images = sorted(plate.with_suffix("").iterdir())

    def scaled(count: int) -> int:
        return max(round(count * size), 3)

    sources = labels, "--unlabeled", work / "unlabeled.json"
    run = orgatk("run", *sources, "--minutes", max(3 * size, 2), *on, "--force", "-o", model.parent)
    print(f"`run` took {run.seconds:.0f} s:", scores(work / "test.json", "--model", model, *on))

    def predict(count: int) -> Timing:
        folder = linked(images, count, work / "images")
        return orgatk("predict", folder, "--model", model, *on, "-o", work / "found.json")

    def peer_predict(count: int) -> Timing:
        return peer("torchvision-predict", linked(images, count, work / "images"), 15, *on)

    def train(steps: int) -> Timing:
        out = "--force", "-o", work / "timed.safetensors"
        return orgatk("train-teacher", labels, "--steps", steps, *on, *out)

    def peer_train(steps: int) -> Timing:
        return peer("torchvision-train", labels, "--steps", steps, "--batch", batch, *on)

    batch = DEFAULT.training.teacher_batch * DEFAULT.training.cuda_batch_factor
    predicting = steady(predict, 2, scaled(2000)), steady(peer_predict, 2, scaled(300))
    training = steady(train, 2, scaled(300)), steady(peer_train, 2, scaled(100))
    jobs = ("`predict`, an image", predicting), (f"a step of {batch} images", training)
    print_table(HEADER, (rate_row(job, "torchvision", *pair) for job, pair in jobs))
    raise typer.Exit(tests.returncode)


if __name__ == "__main__":
    typer.run(main)

"""The CUDA tests, and timings with and without CUDA graphs.

The peer is torchvision's Mask R-CNN with mixed precision. It needs no network once weights are
cached.
"""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import Timing, linked, orgatk, peer, print_table, scores, steady
from orgatk.formats.datasets import read_dataset
from orgatk.models.graphs import SWITCH
from orgatk.presets import DEFAULT

MODES = {"Plain": "0", "With graphs": "1"}
RUN_MINUTES = 1, 2, 3
TESTS = "tests/models/test_static.py", "tests/models/test_devices.py"
Row = tuple[str, ...]


@dataclass(frozen=True)
class Timings:
    labels: Path
    unlabeled: Path
    device: str
    size: float
    work: Path

    @property
    def model(self) -> Path:
        return self.work / "run/student.safetensors"

    def runs(self) -> Iterator[Row]:
        """Every budget is reported, so the test images choose nothing."""
        on, test = ("--device", self.device), self.labels.with_name("test.json")
        sources = self.labels, "--unlabeled", self.unlabeled, "--force", "-o", self.model.parent
        for minutes in RUN_MINUTES:
            cells = []
            for _ in _modes():
                seconds = orgatk("run", *sources, "--minutes", minutes, *on).seconds
                reached = scores(test, "--model", self.model, *on)["map"]
                cells.append(f"{reached:.1f} mAP in {seconds:.0f} s")
            yield str(minutes), *cells

    def training(self) -> Row:
        """In pixels that each network sees: crops for ours, and whole images for the peer's."""

        def ours(steps: int) -> Timing:
            out = "--force", "-o", self.work / "timed.safetensors"
            return orgatk("train-teacher", self.labels, "--steps", steps, *on, *out)

        def theirs(steps: int) -> Timing:
            options = "--steps", steps, "--batch", batch, "--mixed", *on
            return peer("torchvision-train", self.labels, *options)

        recipe, on = DEFAULT.training, ("--device", self.device)
        batch = recipe.teacher_batch * (1 if self.device == "cpu" else recipe.cuda_batch_factor)
        images = read_dataset(self.labels).images
        whole = statistics.mean(i.height * i.width for i in images if i.instances)
        # The shorter run must outlast the start of the feed's workers, and the checks on labels.
        own = [batch * recipe.crop**2 / self._each(ours, 600, 1800) for _ in _modes()]
        return _row("Training", batch * whole / self._each(theirs, 20, 120), own)

    def predicting(self, job: str, files: list[Path], few: int, many: int) -> Row:
        """From image files to run-length masks, for as many objects as ours finds."""

        def ours(count: int) -> Timing:
            return orgatk("predict", folder(count), "--model", self.model, *on, "-o", out)

        def theirs(count: int) -> Timing:
            return peer("torchvision-predict", folder(count), objects, "--mixed", *on)

        def folder(count: int) -> Path:
            return linked(files, count, self.work / job.replace(" ", "-"))

        on, out = ("--device", self.device), self.work / "found.json"
        seconds = [self._each(ours, few, many) for _ in _modes()]
        found = read_dataset(out)
        objects = max(round(len(found.objects) / len(found.images)), 1)
        pixels = statistics.mean(i.height * i.width for i in found.images)
        other = pixels / self._each(theirs, few // 10, many // 10)
        return _row(f"`predict`, {job}", other, [pixels / each for each in seconds])

    def _each(self, run: Callable[[int], Timing], few: int, many: int) -> float:
        """Seconds for each step or image, without start-up."""
        few = max(round(few * self.size), 1)
        return steady(run, few, max(round(many * self.size), few + 1))["each"]


def _modes() -> Iterator[None]:
    for switch in MODES.values():
        os.environ[SWITCH] = switch
        yield


def _row(job: str, theirs: float, ours: list[float]) -> Row:
    return job, f"{theirs / 1e6:.2f}", *(f"{own / 1e6:.2f} ({own / theirs:.1f}x)" for own in ours)


def main(
    data: Annotated[
        Path | None, typer.Option(help="Holds m-orgaquant/ and full-fields/. Else it simulates.")
    ] = None,
    tests: bool = True,
    device: str = "cuda",
    size: Annotated[float, typer.Option(help="Scales the steps and images that are timed.")] = 1,
    work: Path = Path("results/cuda"),
) -> None:
    if tests:
        subprocess.run([sys.executable, "-m", "pytest", "-q", *TESTS], check=True)
    if data:
        labels, unlabeled = data / "m-orgaquant/labeled-15.json", data / "m-orgaquant/unlabeled"
        tiles, fields = sorted(unlabeled.glob("*450x450*")), sorted(data.glob("full-fields/*"))
    else:
        orgatk("simulate", "-o", work / "small", "--size", 448, "--objects", 15)
        orgatk("simulate", "-o", work / "large", "--size", 1300, "--objects", 120, "-n", 10)
        labels, unlabeled = work / "small/labeled.json", work / "small/unlabeled.json"
        tiles, fields = (sorted((work / name / "images").iterdir()) for name in ("small", "large"))
    timings = Timings(labels, unlabeled, device, size, work)

    def rates() -> Iterator[Row]:
        yield timings.training()
        yield timings.predicting("tiles", tiles, 600, 3000)
        yield timings.predicting("whole fields", fields, 80, 400)

    print_table(("`run --minutes`", *MODES), timings.runs())
    print_table(("Megapixels a second", "torchvision", *MODES), rates())


if __name__ == "__main__":
    typer.run(main)

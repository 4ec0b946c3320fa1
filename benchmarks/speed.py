"""Each command beside its fastest peer, on the same images and threads."""

import json
import os
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import inputs
from benchmarks.harness import (
    Results,
    Timing,
    linked,
    orgatk,
    peer,
    print_table,
    scores,
    steady,
    timed,
)
from orgatk.simulation.scene import Scene

Row = tuple[str, ...]
HEADER = "Job", "Peer", "orgatk", "The peer", "Ratio", "Start-up, s", "Peak, MB"
FAST_STEPS = 1500
STEADY_FORMS = ("start", ".1f"), ("megabytes", ",.0f")


def rate_row(job: str, other: str, ours: dict[str, float], theirs: dict[str, float]) -> Row:
    times = (f"{1000 * each['each']:,.0f} ms" for each in (ours, theirs))
    start, peak = (f"{ours[key]:{form}} / {theirs[key]:{form}}" for key, form in STEADY_FORMS)
    return job, other, *times, f"{theirs['each'] / ours['each']:.1f}x", start, peak


def whole_row(job: str, other: str, ours: list[float], theirs: list[float]) -> Row:
    times = (f"{seconds:,.2f} s" for seconds, _ in (ours, theirs))
    peak = f"{ours[1]:,.0f} / {theirs[1]:,.0f}"
    return job, other, *times, f"{theirs[0] / ours[0]:.1f}x", "included", peak


class Speed:
    def __init__(self, data: Path, results: Results) -> None:
        self.data, self.results = data / "m-orgaquant", results
        self.work, self.labels = results.folder, self.data / "labeled-76.json"
        self.tiles = sorted((self.data / "unlabeled").glob("*450x450*"))
        self.fields = sorted((data / "goat/images").iterdir())

    def whole(self, name: str, run: Callable[[], Timing], repeats: int = 1) -> list[float]:
        def measure() -> list[float]:
            runs = [run() for _ in range(repeats)]
            return [statistics.median(each.seconds for each in runs), runs[0].megabytes]

        return self.results.get(name, measure)

    def model(self, preset: str) -> Path:
        if preset == "builtin":
            return Path(preset)
        path = self.work / f"{preset}.safetensors"
        if not path.exists():
            limit = "--steps", FAST_STEPS
            orgatk("train-teacher", self.labels, "--preset", preset, *limit, "-o", path)
        return path

    def folder(self, kind: str, count: int) -> Path:
        return linked(getattr(self, kind), count, self.work / kind)

    def predicting(self, preset: str, kind: str, many: int, *options: str) -> dict[str, float]:
        def measure() -> dict[str, float]:
            out, model = self.work / "found.json", self.model(preset)
            rest = "--model", model, *options, "-o", out
            timing = steady(lambda n: orgatk("predict", self.folder(kind, n), *rest), 2, many)
            return timing | {"objects": len(json.loads(out.read_text())["annotations"]) / many}

        return self.results.get(f"predict {preset} {kind}", measure)

    def peer_predicting(self, name: str, kind: str, many: int, objects: float) -> dict[str, float]:
        def run(count: int) -> Timing:
            return peer(f"{name}-predict", self.folder(kind, count), max(round(objects), 1))

        return self.results.get(f"{name} {kind} {objects:.0f}", partial(steady, run, 2, many))

    def named(self, preset: str) -> str:
        measure = partial(scores, self.data / "test.json", "--model", self.model(preset))
        return f"`predict`, `{preset}` ({self.results.get(preset, measure)['map']:.1f} mAP)"

    def predict(self) -> Iterator[Row]:
        for kind, size, counts in (
            ("tiles", "450 px", (150, 100)),
            ("fields", "2,048 x 1,536 px", (14, 6)),
        ):
            for name in "builtin", "fast":
                ours = self.predicting(name, kind, counts[0])
                theirs = self.peer_predicting("yolo", kind, counts[1], ours["objects"])
                yield rate_row(f"{self.named(name)}, {size}", "YOLO26n-seg", ours, theirs)

    def fid(self) -> Iterator[Row]:
        def afresh(*words: object) -> Timing:
            shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
            return orgatk("fid", *words)

        sets = self.folder("tiles", 200), linked(self.tiles[::-1], 200, self.work / "others")
        theirs = self.whole("pytorch-fid", partial(peer, "pytorch-fid", *sets))
        ours = self.whole("fid", partial(afresh, *sets))
        yield whole_row("`fid`, 200 against 200", "pytorch-fid", ours, theirs)

    def evaluate(self) -> Iterator[Row]:
        for images, objects in (1000, 50), (5000, 10):
            truth = inputs.plate(self.work / f"truth-{images}.json", images, Scene(512, objects))
            found = inputs.guesses(self.work / f"guesses-{images}.json", truth, 100_000)
            ours = self.whole(f"eval {images}", partial(orgatk, "eval", truth, found), 3)
            theirs = self.whole(f"coco {images}", partial(peer, "pycocotools-map", truth, found))
            job = f"`eval`, 100,000 predictions on {images:,} images"
            yield whole_row(job, "pycocotools", ours, theirs)

    def measure(self) -> Iterator[Row]:
        labels, flat = (
            inputs.plate(self.work / "plate.json", 200, Scene(512, 50)),
            self.work / "flat",
        )
        orgatk("convert", labels, "--to", "labels", "--force", "-o", flat)
        ours = self.whole("measure", partial(orgatk, "measure", labels))
        theirs = self.whole("regionprops", partial(peer, "regionprops", flat))
        yield whole_row("`measure`, 10,000 objects", "regionprops", ours, theirs)

    def start(self) -> Iterator[Row]:
        ours = self.whole("help", partial(orgatk, "--help"), 15)
        theirs = self.whole("typer", partial(timed, sys.executable, "-c", "import typer, rich"), 15)
        yield whole_row("`--help`", "importing typer and rich", ours, theirs)


JOBS = "predict", "fid", "evaluate", "measure", "start"


def main(
    data: Annotated[Path, typer.Argument(help="Holds m-orgaquant/ and goat/.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(JOBS)}.")] = None,
    work: Path = Path("results/speed"),
) -> None:
    """Pairs of figures are orgatk's and then the peer's. Run it on a quiet machine."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(work.absolute() / "cache")
    speed = Speed(data, Results(work))
    print_table(HEADER, (row for job in only or JOBS for row in getattr(speed, job)()))


if __name__ == "__main__":
    typer.run(main)

"""Each command beside its fastest peer, on the same images and threads."""

import json
import os
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import cached_property, partial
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
LADDER = 0.5, 0.75, 1, 1.5, 2, 4
"""Minutes of training to try in turn."""
PEER_BEST_MAP = 72.6
"""From a separate run of 40 core-minutes. It is the goal, unless the peer does better here."""
MODEL_STEPS = {"default": 1200, "fast": 2500, "paper": 2}
GENERATOR_MINUTES = 1.5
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
    def __init__(self, data: Path, results: Results, peer_minutes: float) -> None:
        self.data, self.results, self.peer_minutes = data / "m-orgaquant", results, peer_minutes
        self.work, self.labels = results.folder, self.data / "labeled-76.json"
        self.tiles = sorted((self.data / "unlabeled").glob("*450x450*"))
        self.fields = sorted((data / "full-fields").iterdir())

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
            limit = "--steps", MODEL_STEPS[preset]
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
            ("fields", "1,500 x 1,125 px", (20, 8)),
        ):
            for name in "builtin", "fast":
                ours = self.predicting(name, kind, counts[0])
                theirs = self.peer_predicting("yolo", kind, counts[1], ours["objects"])
                yield rate_row(f"{self.named(name)}, {size}", "YOLO26n-seg", ours, theirs)

    def paper(self) -> Iterator[Row]:
        def ours(steps: int) -> Timing:
            out = "--force", "-o", self.work / "paper.safetensors"
            return orgatk("train-teacher", few, "--preset", "paper", "--steps", steps, *out)

        def theirs(steps: int) -> Timing:
            return peer("torchvision-train", few, "--steps", steps, "--batch", 4)

        few = inputs.plate(self.work / "few.json", 4, Scene(480, 15))
        each = (
            self.results.get(f"step {f.__name__}", partial(steady, f, 1, 7)) for f in (ours, theirs)
        )
        yield rate_row("`paper`, a step of 4 images", "torchvision", *each)
        timing = self.predicting("paper", "tiles", 32, "--no-unmix")
        other = self.peer_predicting("torchvision", "tiles", 22, timing["objects"])
        yield rate_row("`paper`, `predict --no-unmix`", "torchvision", timing, other)

    def train(self) -> Iterator[Row]:
        test = self.data / "test.json"

        def theirs() -> list[float]:
            limit = "--minutes", self.peer_minutes
            timing = peer("torchvision-train", self.labels, *limit, "--test", test)
            (found := self.work / "torchvision.json").write_text(timing.output)
            return [60 * self.peer_minutes, timing.megabytes, scores(test, found)["map"]]

        def ours(minutes: float) -> list[float]:
            path = self.work / "ladder.safetensors"
            timing = orgatk(
                "train-teacher", self.labels, "--minutes", minutes, "--force", "-o", path
            )
            return [timing.seconds, timing.megabytes, scores(test, "--model", path)["map"]]

        *other, goal = self.results.get("torchvision training", theirs)
        for minutes in LADDER:
            *timing, reached = self.results.get(f"training {minutes}", partial(ours, minutes))
            if reached >= max(goal, PEER_BEST_MAP):
                break
        job = f"`train-teacher` to {reached:.1f} mAP"
        yield whole_row(job, f"torchvision, to {goal:.1f}", timing, other)

    @cached_property
    def pseudo_labels(self) -> tuple[Path, list[float]]:
        path, images = self.work / "pseudo.json", self.folder("tiles", 200)
        run = partial(orgatk, "pseudo", images, "--model", self.model("default"), "-o", path)
        return path, self.whole("pseudo", run)

    def unmix(self) -> Iterator[Row]:
        labels, theirs = self.pseudo_labels
        ours = self.whole(
            "unmix", partial(orgatk, "unmix", labels, "-o", self.work / "unmixed.json")
        )
        yield whole_row("`unmix`, 200 images", "`pseudo`", ours, theirs)

    def generator(self, preset: str) -> Path:
        path, contours = self.work / f"{preset}-gan.safetensors", self.work / "contours.h5"
        if not path.exists():
            orgatk("contours", self.labels, "-o", contours)
            orgatk(
                "train-gan",
                contours,
                "--preset",
                preset,
                "--minutes",
                GENERATOR_MINUTES,
                "-o",
                path,
            )
        return path

    def synth(self) -> Iterator[Row]:
        def measure(preset: str, many: int) -> dict[str, float]:
            out = self.work / "synth.h5"
            line = "synth", self.pseudo_labels[0], "--model", self.generator(preset), "-o", out
            timing = steady(lambda count: orgatk(*line, "--limit", count), 2, many)
            distances = orgatk("fid", self.folder("tiles", 200), out, "--limit", 20, "--json")
            return timing | {"fid": json.loads(distances.output)["results"][0]["fid"]}

        ours, theirs = (
            self.results.get(f"synth {preset}", partial(measure, preset, many))
            for preset, many in (("default", 200), ("paper", 20))
        )
        job, other = f"`synth`, at an FID of {ours['fid']:.0f}", f"`paper`, at {theirs['fid']:.0f}"
        yield rate_row(job, other, ours, theirs)

    def fid(self) -> Iterator[Row]:
        def afresh(*words: object) -> Timing:
            shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
            return orgatk("fid", *words)

        full, half = (
            (self.folder("tiles", n), linked(self.tiles[::-1], n, self.work / "others"))
            for n in (200, 100)
        )
        theirs = self.whole("pytorch-fid 200", partial(peer, "pytorch-fid", *full))
        ours = self.whole("fid", partial(afresh, *full))
        yield whole_row("`fid`, 200 against 200", "pytorch-fid", ours, theirs)
        ours = self.whole("fid cached", partial(orgatk, "fid", *full))
        yield whole_row("`fid`, the real set cached", "pytorch-fid", ours, theirs)
        sweep = "--sweep", self.pseudo_labels[0], "--model", self.generator("default")
        ours = self.whole("sweep", partial(afresh, half[0], *sweep))
        seconds, peak = self.whole("pytorch-fid 100", partial(peer, "pytorch-fid", *half))
        yield whole_row("`fid --sweep`", "one pytorch-fid run, times 8", ours, [8 * seconds, peak])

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


JOBS = "predict", "paper", "train", "unmix", "synth", "fid", "evaluate", "measure", "start"


def main(
    data: Annotated[Path, typer.Argument(help="Holds m-orgaquant/ and full-fields/.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(JOBS)}.")] = None,
    work: Path = Path("results/speed"),
    peer_minutes: float = 20,
) -> None:
    """Pairs of figures are orgatk's and then the peer's. Run it on a quiet machine."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(work.absolute() / "cache")
    speed = Speed(data, Results(work), peer_minutes)
    print_table(HEADER, (row for job in only or JOBS for row in getattr(speed, job)()))


if __name__ == "__main__":
    typer.run(main)

"""How time and memory grow with the number of images, with objects, and with an image's size."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import inputs
from benchmarks.harness import Results, orgatk, print_table, scores
from orgatk.simulation.scene import Scene

SMALL_FIELDS = Scene(96, 2)
BY_IMAGES = [
    "convert {set} -o {out}.h5",
    "split {set} --labeled 0.1 -o {out}",
    "pick {images} --force -o {out}-picks",
    "pseudo {images} --model {model} -o {out}-pseudo.json",
    "unmix {out}-pseudo.json -o {out}-unmixed.json",
    "predict {images} --model {model} -o {out}-found.json",
    "merge {out}-found.json -o {out}-merged.json",
    "eval {set} {out}-found.json",
    "measure {out}-found.json -o {out}.csv",
    "report {out}-found.json -o {out}.html",
    "contours {set} -o {out}-contours.h5",
    "augment {set} -o {out}-moved.json",
    "train-teacher {set} --steps 20 --force -o {out}.safetensors",
    "train-gan {out}-contours.h5 --steps 20 --force -o {out}-gan.safetensors",
    "synth {out}-moved.json --model {out}-gan.safetensors -o {out}-synth.h5",
    "train-student --teacher {model} --pseudo {out}-unmixed.json --synthetic {out}-synth.h5 "
    "--steps 20 --force -o {out}-student.safetensors",
    "fid {images} {out}-synth.h5 --limit {tenth}",
]
BY_OBJECTS = [
    "convert {set} --to geojson --force -o {out}-rois",
    "convert {out}-rois -o {out}-back.json",
    "measure {set} -o {out}.csv",
]
HEADER = "Command", "Seconds", "Ten times as many", "Peak, MB", "Ten times as many"


def growth(
    results: Results, lines: list[str], sets: list[Path], model: Path
) -> Iterator[list[str]]:
    def measure(line: str, labels: Path) -> tuple[float, ...]:
        places = {"set": labels, "images": labels.with_suffix(""), "model": model}
        places |= {"out": labels.with_name(f"out-{labels.stem}")}
        tenth = len(json.loads(labels.read_text())["images"]) // 10
        return astuple(orgatk(*(w.format(**places, tenth=tenth) for w in shlex.split(line))))[:2]

    for line in lines:
        small, large = (results.get(f"{s.stem}: {line}", partial(measure, line, s)) for s in sets)
        name = line.split()[0] + " --to" * ("--to" in line)
        yield [
            f"`{name}`",
            f"{small[0]:.1f}",
            f"{large[0]:.1f}",
            f"{small[1]:.0f}",
            f"{large[1]:.0f}",
        ]


def main(
    only: Annotated[list[str] | None, typer.Option(help="Of images, objects and well.")] = None,
    work: Path = Path("results/scale"),
) -> None:
    results, model, jobs = Results(work), Path("builtin"), only or ("images", "objects", "well")
    if "images" in jobs:
        print("From 1,000 images to 10,000, of 96 px and two objects each:")
        sets = [inputs.plate(work / f"images-{n}.json", n, SMALL_FIELDS) for n in (1000, 10_000)]
        print_table(HEADER, growth(results, BY_IMAGES, sets, model))
    if "objects" in jobs:
        print("From 10,000 objects to 100,000, in one image:")
        sizes = (4000, 10_000), (12_500, 100_000)
        sets = [inputs.stitched(work / f"objects-{n}.json", side, n) for side, n in sizes]
        print_table(HEADER, growth(results, BY_OBJECTS, sets, model))

    def whole_well() -> dict[str, float]:
        truth, found = inputs.stitched(work / "well.json", 10_000, 5000), work / "well-found.json"
        timing = orgatk("predict", truth, "--model", model, "-o", found)
        f1 = scores(truth, found)["f1"]
        return {"seconds": round(timing.seconds), "megabytes": round(timing.megabytes), "f1": f1}

    if "well" in jobs:
        print("`predict` on 10,000 x 10,000 px, of 5,000 objects:", results.get("well", whole_well))


if __name__ == "__main__":
    typer.run(main)

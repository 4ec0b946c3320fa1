"""How well and how fast organoids are tracked, beside laptrack, which is installed apart."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer

from benchmarks.harness import Results, orgatk, peer, print_table, scores
from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.mask import Mask
from orgatk.data.tracks import Moment, TrackPoint
from orgatk.formats.datasets import read_dataset, write_dataset

SEED = 1000
SHIFT, GROWTH, MISSING = 25, 0.15, 0.08
LAPSE = "--frames", 8, "--shift", SHIFT, "--growth", GROWTH, "--size", 512, "--seed", SEED
PLATES = {
    "Usual": ("-n", 4),
    "Crowded and small": ("-n", 2, "--objects", 150, "--diameter", 24),
    "Five organoids a well": ("-n", 6, "--objects", 5),
}
FRAMES = 10
MOST_FOR_LAPTRACK = 1000
"""In one frame. It holds the distances between all pairs."""
ROOM = 75
"""The side of the square that each disc has to itself, on average, in pixels."""

app = typer.Typer(add_completion=False)


def with_some_missing(truth: Dataset, path: Path) -> Path:
    """The outlines in a new order, with no ids or tracks to give them away."""
    rng = np.random.default_rng(SEED)

    def found(image: Image) -> Image:
        shuffled = (image.objects[index] for index in rng.permutation(len(image.objects)))
        kept = (Instance(each.mask) for each in shuffled if rng.random() > MISSING)
        return replace(image, instances=tuple(kept))

    write_dataset(truth.with_images(map(found, truth.images)), path)
    return path


def discs(wells: int, each: int) -> Dataset:
    """Growing discs on a moving plate, which take no time to draw."""
    rng, side = np.random.default_rng(SEED), round(ROOM * each**0.5)
    shapes = [np.hypot(*np.mgrid[-r : r + 1, -r : r + 1]) <= r for r in range(ROOM)]
    images = []
    for well in range(wells):
        places, first = rng.uniform(0, side, (each, 2)), rng.uniform(4, 9, each)
        rates = rng.uniform(1 + GROWTH / 3, 1 + GROWTH, each)
        for frame in range(FRAMES):
            radii = (first * rates**frame).astype(int)
            shift = 2 * SHIFT + SHIFT / 2 * (-1) ** frame * np.array([0.6, 0.8])
            corners = (rng.normal(places + shift, 0.7) - radii[:, None]).astype(int).tolist()
            instances = tuple(
                Instance(Mask(shapes[radius], x, y), track=TrackPoint(track))
                for track, (radius, (x, y)) in enumerate(zip(radii, corners, strict=True), 1)
            )
            size, moment = side + 4 * SHIFT, Moment(f"W{well}", frame)
            images.append(
                Image(f"W{well}_t{frame}.png", size, size, None, instances, moment=moment)
            )
    return Dataset(tuple(images))


def track_scores(truth: Path, tracks: Path) -> list[str]:
    result = scores(truth, tracks)
    return [f"{result[key]:.1f}" for key in ("link_f1", "one_id", "f1")]


@app.command()
def accuracy(work: Path = Path("results/tracking")) -> None:
    """On simulated plates: from true outlines with some missing, and from the images."""
    results, rows = Results(work), []

    def row(plate: str, outlines: str, truth: Path, tracks: Path) -> list[str]:
        return [
            plate,
            outlines,
            *results.get(f"scores of {tracks.name}", partial(track_scores, truth, tracks)),
        ]

    for number, (plate, options) in enumerate(PLATES.items()):
        truth = results.made(f"plate-{number}", "simulate", *LAPSE, *options) / "all.json"
        thinned = with_some_missing(read_dataset(truth), work / f"thinned-{number}.json")
        rows.append(
            row(plate, "True", truth, results.made(f"true-{number}.json", "track", thinned))
        )
        peer("laptrack", thinned, theirs := work / f"laptrack-{number}.json")
        rows.append(row(plate, "True, with laptrack", truth, theirs))
        found = results.made(f"found-{number}.json", "predict", truth, "--min-score", 0.05)
        sure = results.made(f"sure-{number}.json", "convert", found, "--min-score", 0.45)
        for outlines, path in {"Built-in model": sure, "Built-in model, mended": found}.items():
            rows.append(
                row(plate, outlines, truth, results.made(f"tracked-{path.name}", "track", path))
            )
    print_table(("Plate", "Outlines", "Link F1", "One id", "F1"), rows)


@app.command()
def speed(work: Path = Path("results/tracking")) -> None:
    """Whole commands, from one file to the other, on ten frames of each well."""
    results, rows = Results(work), []

    def measure(wells: int, each: int) -> list[str]:
        truth, stem = discs(wells, each), work / f"discs-{wells}-{each}"
        found = with_some_missing(truth, stem.with_suffix(".json"))
        ours = orgatk("track", found, "-o", f"{stem}-ours.json", "--force")
        if each > MOST_FOR_LAPTRACK:
            return [f"{ours.seconds:.1f}", ""]
        theirs = peer("laptrack", found, f"{stem}-theirs.json")
        return [f"{ours.seconds:.1f}", f"{theirs.seconds:.1f}"]

    for wells, each in (10, 100), (100, 100), (1, 1000), (1, 10_000):
        seconds = results.get(f"{wells} wells of {each}", partial(measure, wells, each))
        rows.append([f"{wells * each * FRAMES:,}", wells, *seconds])
    print_table(("Objects", "Wells", "orgatk, s", "laptrack, s"), rows)


if __name__ == "__main__":
    app()

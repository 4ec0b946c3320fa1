"""`simulate`: a data set with exact truth, drawn an image at a time."""

import io
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from orgatk.curation.series import with_moments
from orgatk.curation.split import split_dataset
from orgatk.data.dataset import Dataset, Image
from orgatk.data.provenance import Provenance
from orgatk.errors import OrgatkError
from orgatk.formats import csv_file
from orgatk.formats.datasets import read_dataset
from orgatk.outputs.atomic import write_whole
from orgatk.pipeline import destination
from orgatk.progress import track
from orgatk.simulation.plate import Treatment, treatments
from orgatk.simulation.scene import Request, Scene
from orgatk.simulation.timelapse import TimeLapse, draw_series
from orgatk.simulation.well import draw_field
from orgatk.sources.images import EncodedImage, encode_png

log = logging.getLogger(__name__)

PATTERN = re.compile(r"(?P<well>[A-P]\d+)_t(?P<time>\d+)")


def simulate(
    output: Path, count: int, request: Request, force: bool = False, seed: int = 0
) -> None:
    names = "all", "labeled", "unlabeled", "test"
    splits = count >= 3 and request.objects != 0
    paths = destination.parts_in(output, names if splits else names[:1], [], force)
    destination.emit(simulate_dataset(count, request.scene, seed), paths["all"], seed)
    truth = read_dataset(paths["all"])
    if splits and truth.objects:
        for name, part in split_dataset(truth, labeled=0.16, test=0.2, seed=seed).items():
            destination.emit(part, paths[name], seed)


def simulate_dataset(
    count: int, scene: Scene | Callable[[np.random.Generator], Scene], seed: int = 0
) -> Dataset:
    """`scene` is one for all the images, or draws one for each."""
    images = []
    for index in track(range(count), "Simulating"):
        rng = np.random.default_rng([seed, index])
        pixels, truth = draw_field(scene(rng) if callable(scene) else scene, rng)
        source = EncodedImage(encode_png(pixels))
        images.append(
            Image(f"images/{index:05d}.png", len(pixels), len(pixels), source, tuple(truth))
        )
    return Dataset(tuple(images), name="the simulation", provenance=Provenance(simulated=True))


def simulate_plate(
    output: Path,
    count: int,
    request: Request,
    lapse: TimeLapse,
    ec50: float | None = None,
    force: bool = False,
    seed: int = 0,
) -> None:
    """A time-lapse of each of `count` wells. With `ec50`, a drug slows their growth."""
    wells, layout = treatments(count, ec50), output / "layout.csv"
    table = _layout_table(wells)
    if ec50 and not force and layout.is_file() and layout.read_bytes() != table:
        raise OrgatkError(f"{layout} is another layout. Give -o another folder, or --force.")
    path = destination.parts_in(output, ["all"], [], force)["all"]
    destination.emit(simulate_series(wells, request.scene, lapse, seed), path, seed)
    if ec50:
        write_whole(layout, table)
        log.info("Wrote the doses of %d wells to %s", count, layout)


def simulate_series(
    wells: Sequence[Treatment],
    scene: Callable[[np.random.Generator], Scene],
    lapse: TimeLapse,
    seed: int = 0,
) -> Dataset:
    images: list[Image] = []
    last_track, digits = 0, max(len(str(lapse.frames - 1)), 2)
    for index, treatment in enumerate(track(wells, "Simulating")):
        rng = np.random.default_rng([seed, index])
        treated = replace(lapse, vigour=treatment.vigour)
        frames = draw_series(scene(rng), treated, rng, last_track + 1)
        for frame, (pixels, truth) in enumerate(frames):
            name = f"images/{treatment.well}_t{frame:0{digits}d}.png"
            source = EncodedImage(encode_png(pixels))
            images.append(Image(name, len(pixels), len(pixels), source, tuple(truth)))
            last_track = max([last_track, *(each.track.id for each in truth if each.track)])
    dataset = Dataset(tuple(images), name="the simulation", provenance=Provenance(simulated=True))
    return with_moments(dataset, PATTERN)


def _layout_table(wells: Sequence[Treatment]) -> bytes:
    text = io.StringIO()
    rows = ({"well": each.well, "compound": "drug", "dose": each.dose} for each in wells)
    csv_file.write_rows(text, ["well", "compound", "dose"], rows)
    return text.getvalue().encode()

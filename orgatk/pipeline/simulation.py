"""`simulate`: a data set with exact truth, drawn an image at a time."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from orgatk.curation.split import split_dataset
from orgatk.data.dataset import Dataset, Image
from orgatk.data.provenance import Provenance
from orgatk.formats.datasets import read_dataset
from orgatk.pipeline import destination
from orgatk.progress import track
from orgatk.simulation.scene import Request, Scene
from orgatk.simulation.well import draw_field
from orgatk.sources.images import EncodedImage, encode_png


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

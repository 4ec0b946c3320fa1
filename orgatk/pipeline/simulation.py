"""A simulated data set, drawn an image at a time."""

from collections.abc import Callable

import numpy as np

from orgatk.data.dataset import Dataset, Image
from orgatk.formats.images import EncodedImage, encode_png
from orgatk.progress import track
from orgatk.simulation.scene import Scene
from orgatk.simulation.well import draw_field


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
    return Dataset(tuple(images), name="the simulation", notes={"simulated": True})

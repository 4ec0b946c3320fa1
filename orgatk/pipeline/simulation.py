"""A simulated data set, drawn an image at a time."""

import numpy as np

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.simulate import Scene, draw_field
from orgatk.formats.images import EncodedImage, encode_png
from orgatk.progress import track


def simulate_dataset(count: int, scene: Scene, seed: int = 0) -> Dataset:
    images = []
    for index in track(range(count), "Simulating"):
        pixels, masks = draw_field(scene, np.random.default_rng([seed, index]))
        name, instances = f"images/{index:05d}.png", tuple(map(Instance, masks))
        images.append(
            Image(name, scene.size, scene.size, EncodedImage(encode_png(pixels)), instances)
        )
    return Dataset(tuple(images), name="the simulation")

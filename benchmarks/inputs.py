"""Large inputs, made quickly by repeating simulated fields."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.mask import Mask
from orgatk.formats import rle
from orgatk.formats.datasets import write_dataset
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.simulation.scene import Scene
from orgatk.sources.images import EncodedImage, encode_png

DISTINCT_FIELDS = 50
SEED = 1000


def plate(path: Path, count: int, scene: Scene) -> Path:
    """A labelled data set of `count` image files."""
    if not path.exists():
        fields = simulate_dataset(min(count, DISTINCT_FIELDS), scene, SEED).images
        images = (
            replace(fields[n % len(fields)], name=f"{path.stem}/{n:05d}.png") for n in range(count)
        )
        write_dataset(Dataset(tuple(images)), path)
    return path


def stitched(path: Path, side: int, objects: int) -> Path:
    """One labelled field of 500 px squares, with about so many objects."""
    if not path.exists():
        across = side // 500
        fields = simulate_dataset(DISTINCT_FIELDS, Scene(500, objects / across**2), SEED).images
        pixels, instances = np.zeros((side, side), np.uint8), []
        for index, (row, column) in enumerate(np.ndindex(across, across)):
            field, top, left = fields[index % len(fields)], 500 * row, 500 * column
            pixels[top : top + 500, left : left + 500] = field.read()
            masks = (i.mask for i in field.instances)
            instances += (Instance(Mask(m.pixels, m.x + left, m.y + top)) for m in masks)
        picture = EncodedImage(encode_png(pixels))
        write_dataset(
            Dataset((Image(f"{path.stem}.png", side, side, picture, tuple(instances)),)), path
        )
    return path


def guesses(path: Path, truth: Path, count: int) -> Path:
    """A results list of true masks, taken in turn, each moved a little and given a random score."""
    if not path.exists():
        rng, results = np.random.default_rng(SEED), []
        annotations = json.loads(truth.read_text())["annotations"]
        chosen = [annotations[n % len(annotations)] for n in range(count)]
        sizes = [tuple(a["segmentation"]["size"]) for a in chosen]
        masks = rle.decode_all([a["segmentation"]["counts"].encode() for a in chosen], sizes)
        for annotation, mask, size in zip(chosen, masks, sizes, strict=True):
            x, y = rng.normal((mask.x, mask.y), 2).round().astype(int).tolist()
            moved = Mask(mask.pixels, x, y).cut_to(*size)
            result = {key: annotation[key] for key in ("image_id", "category_id")}
            segmentation = rle.encode(moved if moved.area else mask, *size)
            results.append(result | {"score": rng.random(), "segmentation": segmentation})
        path.write_text(json.dumps(results))
    return path

"""Small builders that several test modules share."""

import csv
import json
from dataclasses import replace

import numpy as np
import PIL.Image

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.mask import Mask
from orgatk.data.runs import RunTable
from orgatk.presets import DEFAULT
from orgatk.sources.images import EncodedImage, encode_png

SMALL = replace(DEFAULT, training=replace(DEFAULT.training, crop=96))


def disc(x, y, radius):
    rows, columns = np.mgrid[: y + radius + 1, : x + radius + 1]
    return Mask.trimmed((columns - x) ** 2 + (rows - y) ** 2 <= radius**2)


def square(x, y, side):
    return Mask(np.ones((side, side), bool), x, y)


def dense(mask, height, width):
    return mask.within(0, 0, width, height)


def as_runs(masks):
    return RunTable.of(masks, np.full(len(masks), 10_000))


def same_masks(first, second):
    return [(i.mask.box, i.mask.pixels.tobytes()) for i in first] == [
        (i.mask.box, i.mask.pixels.tobytes()) for i in second
    ]


def image_of(masks, name="a.png", size=(64, 64), pixels=None, scores=None):
    pixels = np.full(size, 128, np.uint8) if pixels is None else pixels
    scores = scores or [None] * len(masks)
    instances = tuple(Instance(m, score=s) for m, s in zip(masks, scores, strict=True))
    return Image(name, *pixels.shape[:2], EncodedImage(encode_png(pixels)), instances)


def dataset_of(*images):
    return Dataset(images)


def save_picture(path, size=(20, 30), seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 255, size, np.uint8)
    PIL.Image.fromarray(pixels).save(path)
    return pixels


def save_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def table(cli, line):
    return list(csv.DictReader(cli(f"measure {line}").out.splitlines()))


def load_json(path):
    return json.loads(path.read_text())


def coco_document(**annotation):
    """One 30 x 20 image with one square, whose fields can be overridden."""
    polygon = [[2, 2, 12, 2, 12, 12, 2, 12]]
    return {
        "images": [{"id": 0, "file_name": "a.png", "height": 20, "width": 30}],
        "categories": [{"id": 7, "name": "cyst"}],
        "annotations": [
            {"id": 0, "image_id": 0, "category_id": 7, "segmentation": polygon} | annotation
        ],
    }

"""Files of each released format open, and give what they gave then."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest

from orgatk.formats import coco
from orgatk.formats.datasets import read_dataset
from orgatk.models import header

STORED = Path(__file__).parent / "stored"
each_format = pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda f: f.name)


def unpack(path):
    Path(path.stem).write_bytes(lzma.decompress(path.read_bytes()))


def test_todays_formats_are_stored():
    assert (STORED / f"format-{max(coco.FORMAT_VERSION, header.FORMAT_VERSION)}").is_dir()


@each_format
def test_a_stored_segmenter_finds_the_same_objects(cli, folder):
    unpack(folder / "segmenter.safetensors.xz")
    scores = json.loads(cli(f"eval {folder}/found.json --model segmenter.safetensors --json").out)
    assert scores["ap_dsb90"] == 100


@each_format
def test_a_stored_generator_draws_the_same_images(cli, folder):
    unpack(folder / "generator.safetensors.xz")
    cli(f"synth {folder}/truth.h5 --model generator.safetensors --device cpu -o drawn.h5")
    then, now = (
        np.array([image.read() for image in read_dataset(place / "drawn.h5").images], float)
        for place in (folder, Path())
    )
    assert np.abs(now - then).mean() < then.std() / 10

"""Files of each released format open, and give what they gave then."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest

from orgatk.formats import coco
from orgatk.formats.datasets import read_dataset
from orgatk.models import header

STORED = Path(__file__).parents[1] / "stored"
each_format = pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda f: f.name)


def unpack(path):
    Path(path.stem).write_bytes(lzma.decompress(path.read_bytes()))


def test_todays_formats_are_stored():
    assert (STORED / f"format-{max(coco.FORMAT_VERSION, header.FORMAT_VERSION)}").is_dir()


@pytest.mark.parametrize(
    "found",
    sorted(STORED.glob("*/found*.json")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_a_stored_segmenter_finds_the_same_objects(cli, found):
    model = f"{found.stem.partition('-by-')[2] or 'segmenter'}.safetensors"
    unpack(found.with_name(f"{model}.xz"))
    assert json.loads(cli(f"eval {found} --model {model} --json").out)["ap_dsb90"] == 100


@each_format
def test_a_stored_generator_draws_the_same_images(cli, folder):
    unpack(folder / "generator.safetensors.xz")
    cli(f"synth {folder}/truth.h5 --model generator.safetensors --device cpu -o drawn.h5")
    then, now = (
        np.array([image.read() for image in read_dataset(place / "drawn.h5").images], float)
        for place in (folder, Path())
    )
    assert np.abs(now - then).mean() < then.std() / 10

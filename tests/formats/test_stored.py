"""Files of each released format open, and give what they gave then."""

import lzma
from pathlib import Path

import numpy as np
import pytest

from orgatk.formats import coco
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.geometry.overlap import ious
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
    # A score at the very threshold falls on either side of it, by the CPU's rounding.
    cli(f"predict {found} --model {model} --min-score 0.05 -o again.json")
    again = read_dataset(Path("again.json"))
    for stored, image in zip(read_dataset(found).images, again.images, strict=True):
        iou = ious([i.mask for i in stored.objects], [i.mask for i in image.objects])
        twins = [image.objects[index] for index in iou.argmax(1)]
        assert iou.max(1).min() > 0.9
        assert min(twin.score for twin in twins) > again.threshold - 0.02
        assert all(i in twins for i in image.objects if i.score > again.threshold + 0.02)


@pytest.mark.parametrize("name", ["scenes.json", "joined.json", "scenes.h5", "joined.h5"])
def test_stored_pictures_of_stacks_are_the_same_when_saved_again(tmp_path, name):
    """Each picture is one grey level, which is also the area of its one object."""
    write_dataset(stored := read_dataset(STORED / "format-2/stacks" / name), tmp_path / name)
    again = read_dataset(tmp_path / name)
    assert [image.view for image in again.images] == [image.view for image in stored.images]
    assert all((image.read() == image.objects[0].mask.area).all() for image in again.images)
    last = again.images[-1]
    if name.startswith("scenes"):
        assert (last.title, last.view.well) == ("plate.ome.tif (scene 1, time 1)", "B4")
        assert (last.source.pixel_size(), last.source.interval()) == (0.5, 600)
    else:
        assert last.view.files == (("A01_z1.png", "A01_z2.png"),)


@each_format
def test_a_stored_generator_draws_the_same_images(cli, folder):
    unpack(folder / "generator.safetensors.xz")
    cli(f"synth {folder}/truth.h5 --model generator.safetensors --device cpu -o drawn.h5")
    then, now = (
        np.array([image.read() for image in read_dataset(place / "drawn.h5").images], float)
        for place in (folder, Path())
    )
    assert np.abs(now - then).mean() < then.std() / 10

from pathlib import Path

import cv2
import numpy as np
import pytest

from orgatk.curation.regions import region_of, spread_over
from orgatk.data.dataset import Instance
from orgatk.data.footprint import Footprints
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.simulation.scene import Scene
from tests.helpers import disc, square


@pytest.fixture
def fields(tmp_path):
    (tmp_path / "fields").mkdir()
    rng = np.random.default_rng(0)
    for name, size in ("a", (1200, 1600)), ("b", (1200, 1600)), ("tile", (300, 300)):
        cv2.imwrite(str(tmp_path / f"fields/{name}.bmp"), rng.integers(256, size=size, dtype="u1"))
    return read_dataset(tmp_path / "fields")


def test_a_budget_is_spread_over_every_field_and_leaves_tiles_whole(fields):
    *large, tile = spread_over(fields.images, Preprocessing(), 1_200_000)
    assert tile is fields.images[2]
    assert [image.name for image in large] == ["a.bmp", "b.bmp"]
    assert sum(image.height * image.width for image in large) == pytest.approx(1.2e6, rel=0.05)
    assert spread_over(fields.images, Preprocessing(), 4e6) == list(fields.images)


@pytest.mark.parametrize("name", ["regions.json", "regions.h5"])
def test_a_region_is_stored_with_its_own_pixels_and_outlines(fields, tmp_path, name):
    masks = disc(150, 250, 20), square(90, 200, 20), square(900, 900, 5)
    field = fields.images[0].labeled(map(Instance, masks))
    write_dataset(fields.with_images([region_of(field, (100, 200, 400, 600))]), tmp_path / name)
    [region] = read_dataset(tmp_path / name).images
    assert np.array_equal(region.read(), field.read()[200:600, 100:400])
    assert [i.mask.box for i in region.objects] == [disc(50, 50, 20).box, (0, 0, 10, 20)]


def test_a_region_is_known_for_a_part_of_its_field(fields):
    first, second = fields.images[:2]
    region = region_of(first, (0, 0, 100, 100))
    assert region.is_among(Footprints(first.footprints()))
    assert not region.is_among(Footprints(second.footprints()))


def test_pseudo_labels_in_little_time_take_in_every_field(cli, monkeypatch):
    monkeypatch.setattr("orgatk.inference.pseudo.PIXELS_PER_SECOND", {"cpu": 1})
    monkeypatch.setattr("orgatk.curation.regions.LEAST_SIDE", 192)
    write_dataset(simulate_dataset(3, Scene(384, 30), seed=0), Path("plate/truth.json"))
    cli("pseudo plate/images --minutes 10 --device cpu -o pseudo.json")
    cli("unmix pseudo.json -o unmixed.json")
    images = read_dataset(Path("unmixed.json")).images
    assert [image.read().shape for image in images] == [(192, 192)] * 3

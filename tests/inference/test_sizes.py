"""Objects of any size, at any magnification."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from orgatk.builtin import BUILTIN
from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.geometry.overlap import ious
from orgatk.geometry.warp import scaling, warp_mask
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.inference.predict import predict_dataset
from orgatk.inference.tiling import tiles_of
from orgatk.models.model_file import load_segmenter
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.simulation.microscope import Microscope
from orgatk.simulation.scene import Scene
from orgatk.simulation.specimens import Tissue, organoid
from orgatk.sources import tiff
from orgatk.sources.images import EncodedImage
from orgatk.training.sampler import Sampler, Sources
from tests.helpers import SMALL, dataset_of, disc, image_of, load_json, square


@pytest.fixture(scope="module")
def model():
    return load_segmenter(BUILTIN)


@pytest.fixture(scope="module")
def fields():
    return simulate_dataset(3, Scene(160, 5), 10_002).images


def enlarged(image, zoom, pixel_size=None):
    pixels = cv2.resize(image.read(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    masks = [warp_mask(i.mask, scaling(zoom, zoom), *pixels.shape) for i in image.objects]
    source = EncodedImage(tiff.encode(pixels, pixel_size))
    return replace(image_of(masks, image.name.replace("png", "tif"), pixels.shape), pixels=source)


def totals(found, zoom=1):
    return len(found.objects), sum(i.mask.area for i in found.objects) / zoom**2


@pytest.fixture(scope="module")
def every_size():
    rng, shading, masks = np.random.default_rng(0), np.zeros((1000, 1000), np.float32), []
    for radius, x, y in (
        (240, 330, 330),
        (110, 800, 800),
        (45, 800, 200),
        (15, 200, 850),
        (5, 450, 850),
    ):
        cyst = organoid(rng, "cystic", radius, Tissue(irregularity=0.02))
        patch, mask = Microscope(resolution=0.6).view(cyst, 0, rng)
        left, top = x - len(patch) // 2, y - len(patch) // 2
        place = np.array([[1.0, 0, left], [0, 1, top]])
        shading += cv2.warpAffine(patch, place, (1000, 1000))
        masks.append(Mask(mask.pixels, mask.x + left, mask.y + top))
    pixels = 170 * np.exp(shading) + rng.normal(0, 1.5, shading.shape)
    return image_of(masks, pixels=pixels.clip(0, 255).astype(np.uint8))


def test_ten_pixels_to_half_the_frame_in_one_image(model, every_size):
    found = predict_dataset(dataset_of(every_size), model)
    iou = ious([i.mask for i in every_size.objects], [i.mask for i in found.objects])
    assert iou.shape == (5, 5) and iou.max(1).min() > 0.7


def test_a_least_diameter_skips_the_fine_octaves(model, every_size):
    found = predict_dataset(dataset_of(every_size), model, min_diameter=70)
    assert sorted(round(i.mask.diameter, -2) for i in found.objects) == [100, 200, 500]
    tiles, _ = tiles_of(every_size, model.card.preprocessing, min_diameter=70)
    assert max(len(tile.shading) for tile in tiles) == 250


@pytest.mark.parametrize("side", [5, 127, 128, 300, 999])
def test_each_mask_belongs_to_one_tile(model, every_size, monkeypatch, side):
    monkeypatch.setattr("orgatk.inference.tiling.TILE", 512)
    tiles, _ = tiles_of(every_size, model.card.preprocessing)
    assert sum(tile.owns(square(1000 - side, 0, side)) for tile in tiles) == 1


@pytest.mark.parametrize("zoom", [1.1, 1.3, 2, 4])
def test_count_and_area_follow_an_enlargement(model, fields, zoom):
    count, area = totals(predict_dataset(dataset_of(*fields), model))
    found = predict_dataset(dataset_of(*(enlarged(image, zoom) for image in fields)), model)
    assert totals(found, zoom) == (pytest.approx(count, abs=2), pytest.approx(area, rel=0.1))
    assert bool(found.provenance.diameter) == (zoom >= 2)


def test_a_scale_that_is_worked_out_is_said_and_is_the_same_in_every_shard(cli, fields):
    images = [enlarged(image, zoom) for image, zoom in zip(fields, (3, 3, 8), strict=True)]
    write_dataset(dataset_of(*images), Path("plate.json"))
    for shard in 1, 3:
        assert "shrunk" in cli(f"predict plate.json --shard {shard}/3 -o {shard}.json").err
    first, last = (load_json(Path(f"{n}.json"))["info"]["orgatk"]["diameter"] for n in (1, 3))
    assert 60 < first == last < 140
    assert "shrunk" not in cli("predict plate.json --diameter 33.5").err


def test_a_model_records_its_pixel_size_and_follows_an_images(cli, fields):
    write_dataset(dataset_of(*(enlarged(image, 1, 2.0) for image in fields)), Path("labels.json"))
    cli("train-teacher labels.json --steps 1 -o a.safetensors")
    preprocessing = load_segmenter(Path("a.safetensors")).card.preprocessing
    assert preprocessing.pixel_size == pytest.approx(2)
    sizes = {0.5: 0.25, 2.0: 1, 4.0: 2, None: 1, 352.8: 1}
    assert {size: preprocessing.scale_of(enlarged(fields[0], 1, size)) for size in sizes} == sizes

    write_dataset(dataset_of(enlarged(fields[0], 3, 2 / 3)), Path("near/plate.json"))
    assert "3 times as magnified" in cli("predict near/plate.json --model a.safetensors").err


def test_init_suits_the_scale_to_the_new_labels(cli, project, fields):
    write_dataset(dataset_of(*(enlarged(image, 5) for image in fields)), Path("labels.json"))
    cli(
        f"train-teacher labels.json --init {project}/teacher.safetensors --steps 1 -o a.safetensors"
    )
    preprocessing = load_segmenter(Path("a.safetensors")).card.preprocessing
    assert preprocessing.diameter > 120 and 30 < preprocessing.diameter * preprocessing.scale < 70


def test_small_labels_stay_in_sight_among_large_ones():
    masks = [disc(20 + 40 * n, 20, 6) for n in range(2)] + [
        disc(200, 200 + n, 150) for n in range(5)
    ]
    assert Preprocessing.learnt_from(dataset_of(image_of(masks, size=(400, 400)))).scale > 0.75


def test_training_sees_an_object_larger_than_the_crop_whole(model):
    image = image_of([]).labeled([Instance(disc(500, 500, 400))])
    image = replace(image_of([], size=(1000, 1000)), instances=image.instances)
    sampler = Sampler(Sources([image], [], []), model.card, replace(SMALL.training, crop=256))
    assert len(sampler(np.random.default_rng(0)).truths) >= 2


def test_the_student_learns_and_relabels_at_its_pseudo_labels_scale(cli, fields, monkeypatch):
    write_dataset(dataset_of(*(enlarged(image, 4) for image in fields)), Path("plate.json"))
    cli("pseudo plate.json --diameter 134 -o pseudo.json")
    assert len(read_dataset(Path("pseudo.json")).objects) > 8
    scales, split = set(), Preprocessing.split

    def watched(self, light, scale, **options):
        scales.add(scale)
        return split(self, light, scale, **options)

    monkeypatch.setattr(Preprocessing, "split", watched)
    result = cli("train-student --teacher builtin --pseudo pseudo.json --steps 3 -o a.safetensors")
    assert "relabelled" in result.err and 0.25 <= max(scales) < 0.3

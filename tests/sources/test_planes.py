"""A picture of a stack stays the same picture in every file, and costs only its own planes."""

import json
import re
import shutil
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from roifile import ImagejRoi

from orgatk.curation.fields import fields_of
from orgatk.data.dataset import Instance
from orgatk.data.view import View
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats.datasets import read_dataset, read_images, write_dataset
from orgatk.resuming.digest import picture_stamp
from orgatk.sources import opening
from orgatk.sources.channels import other_channel
from orgatk.sources.joining import unjoined_planes
from orgatk.sources.recorded import Recorded
from tests.helpers import coco_document, image_of, save_json, square
from tests.sources import writers
from tests.sources.writers import hyperstack, noise

PATTERN = re.compile(r"z(?P<z>\d+)/.*_(?P<channel>\w+)\.png")


def outlined(dataset):
    """Each image has one square, whose side says which image it is."""
    squares = ([Instance(square(2, 2, 3 + n))] for n in range(len(dataset.images)))
    return dataset.with_images(i.labeled(next(squares)) for i in dataset.images)


def contents(dataset):
    return [(i.key, i.read().tobytes(), i.objects[0].mask.area) for i in dataset.images]


@pytest.fixture
def plate(cli):
    wells = {"B/3": noise(1, 3, 20, 30), "B/4": noise(1, 3, 20, 30, seed=1)}
    writers.save_zarr_plate("raw/plate.zarr", wells, 2)
    dataset = outlined(read_dataset("raw"))
    write_dataset(dataset, "all.json")
    return dataset


@pytest.fixture
def files(cli):
    """Wells, channels and planes, with a folder for each plane."""
    stacks = noise(2, 2, 3, 20, 30, dtype="u1")
    for well, channel, z in np.ndindex(stacks.shape[:3]):
        path = Path(f"raw/z{(2, 9, 10)[z]}/A0{well + 1}_{('GFP', 'TL')[channel]}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(stacks[well, channel, z]).save(path)
    return stacks


@pytest.mark.parametrize("kind", ["isat", "labelme", "imagej", "geojson", "yolo", "labels"])
def test_an_export_comes_back_to_its_own_scene_and_time(cli, plate, kind):
    cli(f"convert all.json --to {kind} -o out")
    assert list(Path("out").rglob("plate_s1_B4_t2.*"))
    cli("convert out -o back.json")
    assert contents(read_dataset("back.json")) == contents(plate)


def test_a_split_parts_the_scenes_of_one_file_and_never_their_time_points(cli, plate):
    cli("split all.json --test 0.5 --labeled 1 -o parts")
    parts = [read_dataset(f"parts/{name}.json").images for name in ("labeled", "test")]
    assert sorted([image.view.scene for image in part] for part in parts) == [[0] * 3, [1] * 3]


def test_eval_pairs_a_time_point_only_with_itself(cli):
    hyperstack("a.tif", noise(3, 20, 30), "TYX")
    every = outlined(read_dataset("a.tif", view=View(channel=0)))
    write_dataset(every, "every.json")
    write_dataset(every.with_images(every.images[:1]), "first.json")
    last = replace(every.images[2], view=View(time=2))
    write_dataset(every.with_images([last]), "last.json")
    assert json.loads(cli("eval last.json every.json --json").out)["f1"] == 100
    assert "none of the images" in cli("eval last.json first.json", expect=1).err


def test_a_plane_that_was_never_saved_is_named_by_its_scene_and_time(cli):
    sites = noise(2, 2, 64, 64)
    sites[1, 0] = 0
    writers.save_zarr_plate("a.zarr", {"B/3": sites}, 2)
    said = cli("predict a.zarr --diameter 40 -o found.json", expect=3).err
    assert "could not be read: a.zarr (scene 1, time 0)" in said


def test_hdf5_keeps_the_pictures_and_their_calibration_without_the_originals(cli, plate):
    expected = contents(plate)
    cli("convert all.json -o all.h5")
    shutil.rmtree("raw")
    cli("convert all.h5 -o again.h5")
    assert contents(read_dataset("again.h5")) == expected
    for name in "all.json", "again.h5":
        last = read_dataset(name).images[-1]
        assert (last.source.pixel_size(), last.source.interval()) == (0.5, 600)
        assert last.view.well == "B4"
    with pytest.raises(OrgatkError, match="other channels"):
        other_channel(last, 1)


def test_pictures_that_are_written_out_of_memory_get_a_file_each(plate):
    write_dataset(replace(plate, root=None), "copy/all.json")
    copied = read_dataset("copy/all.json")
    assert [each[1:] for each in contents(copied)] == [each[1:] for each in contents(plate)]


def test_a_changed_plane_is_noticed_and_the_others_are_not_affected(cli):
    hyperstack("a.tif", frames := noise(3, 20, 30), "TYX")
    write_dataset(outlined(read_dataset("a.tif")), "a.json")
    before = [picture_stamp(image) for image in read_dataset("a.json").images]
    frames[1, 5, 5] += 1
    hyperstack("b.tif", frames, "TYX")
    Path("b.tif").replace("a.tif")
    images = read_dataset("a.json").images
    assert [picture_stamp(image) in before for image in images] == [True, False, True]
    assert (images[2].read() == frames[2]).all()
    with pytest.raises(UnreadableImageError, match="not the picture"):
        images[1].read()


@pytest.mark.parametrize("plane", [2, "max"])
def test_format_1_counted_frames_as_planes(cli, plane):
    hyperstack("a.tif", frames := noise(4, 20, 30), "TYX")
    document = coco_document() | {"info": {"orgatk": {"format": 1}}}
    document["images"][0] |= {"file_name": "a.tif", "view": {"plane": plane}}
    [image] = read_dataset(save_json(Path("old.json"), document)).images
    assert (image.read() == (frames[2] if plane == 2 else frames.max(0))).all()


def test_rois_go_to_their_own_frames(cli):
    hyperstack("a.tif", stack := noise(3, 2, 20, 30), "TZYX")
    with zipfile.ZipFile("a_RoiSet.zip", "w") as archive:
        for name, place in {"1": {"t": 0, "z": 0}, "2": {"position": 5}}.items():
            roi = ImagejRoi.frompoints([[2, 2], [9, 2], [9, 9]], name=name, **place)
            archive.writestr(f"{name}.roi", roi.tobytes())
    cli("convert . -o a.json")
    images = read_dataset("a.json").images
    assert np.array_equal([image.read() for image in images], [stack[0, 0], stack[2, 1]])


@pytest.mark.parametrize("axes", ["TYX", "ZYX"])
def test_one_picture_takes_the_memory_of_a_few_planes(tmp_path, axes):
    stack = noise(200, 128, 128)
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata={"axes": axes})
    dataset = outlined(read_dataset(tmp_path, view=View(plane="max")).sample(1))
    write_dataset(dataset, tmp_path / "loads-the-libraries.h5")
    tracemalloc.start()
    Recorded.of(dataset.images[0].source), picture_stamp(dataset.images[0])
    write_dataset(dataset, tmp_path / "a.h5")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(peak, (tmp_path / "a.h5").stat().st_size) < stack.nbytes / 10


def test_a_stack_is_opened_once_for_all_its_planes(tmp_path, monkeypatch):
    hyperstack(tmp_path / "a.tif", noise(30, 9, 9), "TYX")
    opened, real = [], opening.tiff.open_source
    monkeypatch.setattr(
        opening.tiff, "open_source", lambda *given: opened.append(1) or real(*given)
    )
    assert len({image.read().tobytes() for image in read_dataset(tmp_path).images}) == 30
    assert len(opened) == 1


@pytest.mark.parametrize("name", ["a.json", "a.h5"])
def test_a_pattern_joins_files_into_stacks_that_later_commands_keep(files, name):
    write_dataset(outlined(read_images([Path("raw")], None, View(plane=2), PATTERN)), name)
    images = read_dataset(name).images
    assert np.array_equal([image.read() for image in images], files[:, 1, 2])
    assert fields_of(images, PATTERN) == [{"well": "A01"}, {"well": "A02"}]
    assert unjoined_planes(images, PATTERN) is None


def test_another_channel_is_of_the_same_place(files):
    last = read_images([Path("raw")], None, View(plane="min"), PATTERN).images[-1]
    assert (other_channel(last, 0) == files[1, 0].min(0)).all()
    hyperstack("a.tif", stack := noise(2, 3, 2, 20, 30), "TZCYX")
    last = read_dataset("a.tif", view=View(0, 1)).images[-1]
    assert (other_channel(last, 1) == stack[1, 1, 1]).all()
    assert (other_channel(last, 1, "max") == stack[1, :, 1].max(0)).all()
    with pytest.raises(OrgatkError, match="no channel 2"):
        other_channel(last, 2)


def test_a_missing_channel_is_not_replaced_by_the_next(files):
    for path in Path("raw").glob("*/A02_GFP.png"):
        path.unlink()
    whole, lacking = read_images([Path("raw")], None, View(0, "max"), PATTERN).images
    assert (whole.read() == files[0, 0].max(0)).all()
    with pytest.raises(UnreadableImageError, match="channel 0 is missing"):
        lacking.read()


def test_info_shows_the_axes_that_a_pattern_gives(cli, files):
    scenes = json.loads(cli(f"info raw --json --pattern '{PATTERN.pattern}'").out)
    assert [(s["axes"], s["channels"]) for s in scenes] == [
        ({"C": 2, "Z": 3, "Y": 20, "X": 30}, ["GFP", "TL"])
    ] * 2


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("M_p00_z00_A01f00d0 M_p00_z03_A01f00d0", [{"z": "00"}, {"z": "03"}]),
        ("Hz2_B03_Z1 Hz2_B03_Z2", [{"z": "1"}, {"z": "2"}]),
        ("quiz1_z1 quiz1_z2", [{"z": "1"}, {"z": "2"}]),
        ("r01c01f01p01-ch1 r01c01f01p02-ch1", [{"z": "01"}, {"z": "02"}]),
        ("ch1_z1 ch1_z2 ch2_z1", [{"channel": c, "z": z} for c, z in ("11", "12", "21")]),
        ("A01_z1 A02_z2", None),
        ("Y01 Z01 Z02", None),
        ("batch1 batch2", None),
    ],
)
def test_planes_of_one_field_are_noticed_with_a_pattern_that_joins_them(names, expected):
    images = [image_of([], f"{name}.png") for name in names.split()]
    message = unjoined_planes(images)
    pattern = message and re.search("--pattern '(.*)'", message)[1]
    assert (pattern and [re.search(pattern, i.name).groupdict() for i in images]) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (r"(?P<well>\w+)_t(?P<time>\d)_z(?P<z>\d)", {"well": "A01", "time": "0", "z": "1"}),
        (r"(?P<well>A\d+)_t(?P<time>\d)", {"well": "A01", "time": "0", "z": "1"}),
        (r"(?i)(?P<well>a\d+).*\.(?P<kind>png)", {"z": "1"}),
    ],
)
def test_the_pattern_that_joins_planes_keeps_the_users_groups_if_it_can(given, expected):
    images = [image_of([], f"A01_t0_z{z}.png") for z in (1, 2)]
    pattern = re.search("--pattern '(.*)'", unjoined_planes(images, re.compile(given)))[1]
    assert re.search(pattern, images[0].name).groupdict() == expected

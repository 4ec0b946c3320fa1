"""People's labels are kept, and are kept apart from a model's finds and from held-out pixels."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from orgatk.data.dataset import Status
from orgatk.data.footprint import Footprint, Footprints
from orgatk.formats import links
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.simulation.scene import Scene
from orgatk.sources.images import ImageFile, encode_png
from tests.helpers import dataset_of, disc, image_of, load_json, save_json, table

FIELDS = simulate_dataset(4, Scene(160, 6), 5).images


@pytest.fixture
def plates(cli):
    """Deep, calibrated images, and labels for them."""
    Path("plates").mkdir()
    images = []
    for number, field in enumerate(FIELDS, 1):
        path, calibration = Path(f"plates/A0{number}.tif"), {"unit": "um"}
        deep = field.read().astype("u2") * 16
        tifffile.imwrite(path, deep, imagej=True, resolution=(0.5, 0.5), metadata=calibration)
        images.append(replace(field, name=path.name, pixels=ImageFile(path)))
    for name in "labeled.json", "labeled.h5":
        write_dataset(replace(dataset_of(*images), root=Path("plates")), Path(name))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("predict plates -o labeled.json", "labeled.json"),
        ("predict plates -o labeled.h5", "labeled.h5"),
        ("pseudo plates -o labeled.json", "labeled.json"),
        ("convert plates -o labeled.h5", "labeled.h5"),
        ("augment labeled.h5 -o labeled.json", "labeled.json"),
        ("contours labeled.json -o labeled.h5", "labeled.h5"),
        ("merge labeled.h5 -o labeled.json", "labeled.json"),
        ("simulate -n 3 --size 64 -o .", "labeled.json"),
        ("split labeled.h5 --test 0.3 -o .", "labeled.json"),
    ],
)
def test_labels_are_replaced_only_by_force_but_a_command_can_be_run_again(cli, plates, line, name):
    before = Path(name).read_bytes()
    assert "--force" in cli(line, expect=1).err and Path(name).read_bytes() == before
    cli(f"{line} --force")
    assert Path(name).read_bytes() != before
    cli(line)


def test_converting_other_labels_to_the_same_file_needs_force(cli, plates):
    cli("convert labeled.json -o all.json")
    assert "people's labels" in cli("convert labeled.h5 -o all.json", expect=1).err


def test_a_second_split_leaves_no_stale_part(cli, plates):
    cli("split labeled.json --test 0.5 -o parts")
    cli("split labeled.json --val 0.25 -o parts")
    assert {path.stem for path in Path("parts").iterdir()} == {"labeled", "unlabeled", "val"}


@pytest.mark.parametrize("as_format_1", [False, True])
def test_finds_are_no_labels_until_they_are_accepted(cli, plates, as_format_1):
    cli("predict plates -o found.json")
    if as_format_1:
        document = load_json(Path("found.json"))
        document["info"]["orgatk"]["format"] = 1
        document["images"] = [image | {"status": "labeled"} for image in document["images"]]
        save_json(Path("found.json"), document)
    assert {image.status for image in read_dataset(Path("found.json")).images} == {Status.PREDICTED}
    assert "--accept" in cli("train-teacher found.json", expect=1).err
    cli("convert found.json --accept -o accepted.json")
    accepted = read_dataset(Path("accepted.json")).labeled_part().objects
    assert accepted and all(instance.score is None for instance in accepted)


def test_map_is_withheld_where_the_low_scores_were_cut(cli, plates):
    cli("predict plates -o cut.json")
    cli("predict plates --min-score 0.05 -o whole.json")
    cut, whole = (cli(f"eval labeled.json {name}.json --json") for name in ("cut", "whole"))
    assert json.loads(cut.out)["map"] is None and "--min-score 0.05" in cut.err
    assert json.loads(whole.out)["map"] > 50
    assert json.loads(cut.out)["f1"] == json.loads(whole.out)["f1"]
    assert "NA" in cli("eval labeled.json cut.json").out


def test_another_picture_under_the_same_name_is_not_measured(cli, plates):
    before = table(cli, "labeled.json")
    shutil.copy("plates/A02.tif", "plates/A01.tif")
    result = cli("measure labeled.json -o after.csv", expect=3)
    assert "A01.tif is not the picture that was outlined" in result.err
    after = table(cli, "labeled.json --skip-bad")
    assert {row["mean_intensity"] for row in after if row["image"] == "A01.tif"} == {"NA"}
    assert after[-1] == before[-1]
    assert "not the picture" in cli("train-teacher labeled.json", expect=1).err
    cli("predict labeled.json -o found.json")


def test_a_picture_saved_again_is_the_same_and_units_outlast_the_images(cli, plates):
    area = float(table(cli, "labeled.json")[0]["area_um2"])
    pixels, calibration = tifffile.imread("plates/A01.tif"), {"unit": "um"}
    tifffile.imwrite("plates/A01.tif", pixels, imagej=True, resolution=(1, 1), metadata=calibration)
    assert float(table(cli, "labeled.json")[0]["area_um2"]) == area / 4
    shutil.rmtree("plates")
    assert float(table(cli, "labeled.json")[0]["area_um2"]) == area


def test_corrections_find_their_originals_after_a_move_and_no_others(cli, plates, tmp_path):
    Path("project").mkdir()
    cli("convert labeled.json --to labelme -o out")
    assert str(tmp_path) not in Path("out/A01.json").read_text()
    for name in "plates", "out":
        Path(name).rename(f"project/{name}")
    cli("convert project/out -o back.json")
    assert read_dataset(Path("back.json")).images[0].read().dtype == np.uint16

    shutil.copy("project/plates/A02.tif", "project/plates/A01.tif")
    assert "8-bit copies" in cli("convert project/out", expect=1).err
    assert "does not hold" in cli("convert project/out --images project/plates", expect=1).err
    cli("convert project/out --images project/out -o copies.json")
    assert read_dataset(Path("copies.json")).images[0].read().dtype == np.uint8


@pytest.mark.parametrize(
    "line",
    [
        "convert labeled.json --to isat -o plates/to-correct",
        "convert labeled.json --to labels -o plates",
        "convert labeled.json --to yolo -o plates/yolo",
        "report labeled.json -o plates/overlays",
        "report labeled.json -o plates",
        "pick plates -n 2 --crop 64 -o plates/to-label",
        "eval labeled.json --model builtin --picture plates/run/outlines.png",
    ],
)
def test_our_own_pictures_among_the_plates_are_no_more_wells(cli, plates, line):
    cli(line)
    assert [image.name for image in read_dataset(Path("plates")).images] == [
        f"A0{number}.tif" for number in (1, 2, 3, 4)
    ]


def test_links_add_no_wells_and_hide_none(cli, plates):
    Path("all").mkdir()
    Path("plates").rename("all/day6")
    Path("all/day6/best.tif").symlink_to("A01.tif")
    Path("all/current").symlink_to("day6")
    Path("all/day9").symlink_to("gone")
    images = read_dataset(Path("all")).images
    assert [image.name for image in images] == [*(f"day6/A0{n}.tif" for n in (1, 2, 3, 4)), "day9"]
    assert "day9" in cli("predict all -o found.json", expect=3).err


def test_a_link_to_another_drive_is_absolute(monkeypatch, tmp_path):
    def relpath(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr("os.path.relpath", relpath)
    assert links.follow(links.link(tmp_path / "a", tmp_path), tmp_path) == [tmp_path / "a"] * 2


def test_eval_pairs_no_other_day_and_no_other_plane(cli, plates):
    shutil.copytree("plates", "day6")
    cli("predict day6 -o copy.json")
    cli("eval labeled.json copy.json")
    shutil.copy("day6/A02.tif", "day6/A01.tif")
    cli("predict day6 -o day6.json")
    assert "another picture" in cli("eval labeled.json day6.json", expect=1).err

    for plane in 0, 7:
        document = load_json(Path("labeled.json"))
        document["images"] = [image | {"view": {"plane": plane}} for image in document["images"]]
        save_json(Path(f"{plane}.json"), document)
    assert "plane 7, not 0" in cli("eval 0.json 7.json", expect=1).err


def test_footprints_meet_where_they_share_a_pixel():
    field, other = Footprint("a" * 16), Footprint("b" * 16)
    left, right = field.part((0, 0, 10, 10)), field.part((10, 0, 20, 10))
    assert Footprint.parse(str(right.part((1, 1, 2, 2)))).box == (11, 1, 12, 2)
    meet = [Footprints([left]).meet([each]) for each in (field, left, right, other)]
    assert meet == [True, True, False, False]


def labelled_crop(cli, name, options=""):
    """One crop from `pick`, moved away and renamed. Returns its field's name."""
    cli(f"pick plates/A01.tif -n 1 --crop 80 -o {name}-picked {options}")
    [crop] = Path(f"{name}-picked").glob("*.tif")
    assert ImageFile(crop).read().dtype == np.uint8 and ImageFile(crop).pixel_size() == 2
    Path(name).mkdir()
    shutil.copy(crop, f"{name}/crop.tif")
    mask = disc(40, 40, 12).within(0, 0, 80, 80).astype(np.uint8)
    Path(f"{name}/crop_mask.png").write_bytes(encode_png(mask))
    cli(f"convert {name} -o {name}.json")
    return crop.name


def test_a_crop_knows_its_field(cli, plates):
    first = labelled_crop(cli, "test")
    assert Path("test-picked/isat.yaml").exists()
    names = {
        option: [
            i["file_name"]
            for i in json.loads(cli(f"pseudo plates {option} test.json").out)["images"]
        ]
        for option in ("--exclude", "--labeled")
    }
    assert "A01.tif" not in names["--exclude"] and "A01.tif" in names["--labeled"]
    assert "wholly or in part" in cli("run labeled.json --test test.json -o run", expect=1).err

    cli("train-teacher labeled.json --steps 1 -o fields.safetensors")
    assert "flatter" in cli("eval test.json --model fields.safetensors").err
    cli("train-teacher test.json --steps 1 -o crop.safetensors")
    cli("pick plates/A01.tif -n 4 --crop 80 --model crop.safetensors -o more")
    again = [path.name for path in Path("more").glob("*.tif")]
    assert again and first not in again


def test_a_missing_image_is_not_blamed_on_an_option_that_was_given(cli):
    write_dataset(dataset_of(image_of([disc(9, 9, 5)])), Path("a.json"))
    Path("elsewhere").mkdir()
    assert "give --images" not in cli("report a.json --images elsewhere", expect=1).err.lower()


def test_a_file_copied_beside_another_experiment_still_finds_its_own_images(cli, plates):
    before = table(cli, "labeled.json")
    shutil.copytree("plates", "other/plates")
    shutil.copy("plates/A02.tif", "other/plates/A01.tif")
    shutil.copy("labeled.json", "other")
    assert table(cli, "other/labeled.json") == before

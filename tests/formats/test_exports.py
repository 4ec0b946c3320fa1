from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from orgatk.data.dataset import Category, Instance, Status
from orgatk.formats.datasets import read_dataset, write_dataset
from tests.helpers import dataset_of, disc, image_of, load_json, save_json, square

KINDS = "isat", "labelme", "imagej", "geojson", "yolo", "labels"


@pytest.fixture
def found(cli):
    masks = [disc(20, 20, 9), disc(28, 22, 8), disc(50, 50, 5)]
    images = (image_of(masks, f"day{day}/A01 é.png", scores=[0.9, 0.8, 0.1]) for day in (0, 6))
    write_dataset(replace(dataset_of(*images), threshold=0.5), Path("found.json"))


@pytest.mark.parametrize("kind", KINDS)
def test_unedited_files_stay_predictions_until_accepted(cli, found, kind):
    cli(f"convert found.json --to {kind} -o out")
    cli("convert out -o back.json")
    back = read_dataset(Path("back.json"))
    assert [(image.name, image.status) for image in back.images] == [
        (f"day{day}/A01 é.png", Status.PREDICTED) for day in (0, 6)
    ]
    assert sorted(i.score for i in back.objects) == [0.8, 0.8, 0.9, 0.9]
    assert "--accept" in cli("train-teacher back.json -o model.safetensors", expect=1).err
    cli("convert out --accept -o back.json")
    assert len(read_dataset(Path("back.json")).labeled_part().objects) == 4


def test_an_edited_file_becomes_labels_and_is_not_exported_over(cli, found):
    cli("convert found.json --to labelme -o out")
    path = Path("out/day6/A01 é.json")
    edited = load_json(path) | {"shapes": load_json(path)["shapes"][:1]}
    save_json(path, edited)
    assert "--force" in cli("convert found.json --to labelme -o out", expect=1).err
    assert load_json(path) == edited
    cli("convert out -o back.json")
    assert [len(i.objects) for i in read_dataset(Path("back.json")).labeled_part().images] == [1]
    cli("convert found.json --to labelme -o out --force")
    assert load_json(path) != edited


def test_a_flat_export_says_what_it_loses(cli, found):
    hidden = 2 * disc(20, 20, 9).shared_area(disc(28, 22, 8))
    assert f"{hidden} overlapped pixels" in cli("convert found.json --to labels -o out").err


def test_a_label_image_holds_more_than_65535_objects(cli):
    image = image_of([square(0, 0, 2)]).labeled(
        Instance(square(4 * n, 0, 2), id=number) for n, number in enumerate((1, 65_536, 70_000))
    )
    write_dataset(dataset_of(image), Path("a.json"))
    cli("convert a.json --to labels -o out")
    cli("convert out -o back.json")
    assert [i.id for i in read_dataset(Path("back.json")).objects] == [1, 65_536, 70_000]


@pytest.mark.parametrize("line", ["convert lab/a.json --to isat", "report lab/a.json"])
def test_a_name_cannot_lead_out_of_the_output_folder(cli, line):
    write_dataset(dataset_of(image_of([disc(9, 9, 5)], "a.png")), Path("a.json"))
    document = load_json(Path("a.json"))
    document["images"][0]["file_name"] = "../a.png"
    save_json(Path("lab/a.json"), document | {"info": {}})
    before = set(Path().rglob("*"))
    cli(f"{line} -o out")
    assert {path.parts[0] for path in set(Path().rglob("*")) - before} == {"out"}


@pytest.mark.parametrize("kind", KINDS[:4])
def test_categories_and_ignored_regions_come_back(cli, kind):
    instances = Instance(disc(9, 9, 5), 2), Instance(square(30, 30, 9), 2, ignored=True)
    dataset = dataset_of(image_of([]).labeled(instances))
    write_dataset(replace(dataset, categories=(Category(2, '=c"y\nst'),)), Path("a.json"))
    cli(f"convert a.json --to {kind} -o out")
    cli("convert out -o back.json")
    back = read_dataset(Path("back.json"))
    assert [category.name for category in back.categories] == ['=c"y\nst']
    assert [(i.ignored, i.mask.area) for i in back.images[0].instances] == [(False, 81), (True, 81)]


def test_empty_wells_are_declared_by_a_glob(cli, found):
    Path("day0/B01.png").write_bytes(image_of([], pixels=np.eye(9, dtype="u1")).source.encoded())
    cli("convert day0 --empty 'B*' -o plate.json")
    assert [i["status"] for i in load_json(Path("plate.json"))["images"]] == ["unlabeled", "empty"]
    assert "matches no image" in cli("convert day0 --empty 'C*' -o plate.json", expect=1).err

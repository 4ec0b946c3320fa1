import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from orgatk.data.dataset import Status
from orgatk.data.mask import Mask
from orgatk.errors import OrgatkError
from orgatk.formats import rle
from orgatk.formats.datasets import read_dataset
from orgatk.outputs.atomic import replacing
from tests.helpers import coco_document, dense, load_json, same_masks, save_json, save_picture


@pytest.mark.parametrize("filled", [0, 0.02, 0.5, 0.98, 1])
def test_rle_agrees_with_pycocotools_both_ways(filled):
    rng = np.random.default_rng(0)
    for _ in range(30):
        height, width = rng.integers(1, 70, 2).tolist()
        pixels = rng.random((height, width)) < filled
        theirs = coco_mask.encode(np.asfortranarray(pixels, np.uint8))
        assert (
            rle.encode(Mask.trimmed(pixels), height, width)["counts"] == theirs["counts"].decode()
        )
        for mask in rle.decode_all([theirs["counts"]] * 2, [(height, width)] * 2):
            assert (dense(mask, height, width) == pixels).all()
            assert (mask.box, mask.area) == (Mask.trimmed(pixels).box, pixels.sum())


def test_polygons_and_both_rles_give_the_same_mask(tmp_path):
    uncompressed = {"size": [20, 30], "counts": [42, *[10, 10] * 9, 10, 368]}
    compressed = coco_mask.frPyObjects(uncompressed, 20, 30)
    compressed["counts"] = compressed["counts"].decode()
    for change in {}, {"segmentation": uncompressed}, {"segmentation": compressed}:
        [instance] = read_dataset(save_json(tmp_path / "a.json", coco_document(**change))).objects
        assert (instance.mask.box, instance.mask.area) == ((2, 2, 12, 12), 100)


def test_hdf5_round_trip_loses_nothing(cli, tmp_path):
    document = coco_document(id=41, score=0.25, note="budding")
    document["images"][0] |= {"file_name": "day 0/é.jpg", "well": "A01"}
    document["annotations"].append(coco_document(id=5, iscrowd=1)["annotations"][0])
    document |= {"licenses": [{"id": 1}], "info": {"year": 2020}}
    save_picture(tmp_path / "day 0/é.jpg")
    cli(f"convert {save_json(tmp_path / 'a.json', document)} -o direct.json")
    cli("convert a.json -o a.h5")
    cli("convert a.h5 -o elsewhere/back.json")

    direct, back = load_json(Path("direct.json")), load_json(Path("elsewhere/back.json"))
    for each in direct, back:
        del each["info"]["orgatk"]
    assert back == direct
    assert [(a["id"], a["iscrowd"], a.get("note")) for a in back["annotations"]] == [
        (41, 0, "budding"),
        (5, 1, None),
    ]
    assert (back["images"][0]["well"], back["info"], back["licenses"]) == (
        "A01",
        {"year": 2020},
        [{"id": 1}],
    )
    assert Path("elsewhere/day 0/é.jpg").read_bytes() == Path("day 0/é.jpg").read_bytes()
    assert COCO("elsewhere/back.json").annToMask(back["annotations"][0]).sum() == 100


def test_unpacking_never_replaces_another_picture(cli, tmp_path):
    save_picture(tmp_path / "a.png")
    cli(f"convert {save_json(tmp_path / 'a.json', coco_document())} -o a.h5")
    save_picture(tmp_path / "other/a.png", seed=1)
    before = Path("other/a.png").read_bytes()
    assert "another image" in cli("convert a.h5 -o other/a.json", expect=1).err
    assert Path("other/a.png").read_bytes() == before


def test_unpacking_stays_inside_the_output_folder(cli, tmp_path):
    document = coco_document()
    document["images"][0]["file_name"] = "../a.png"
    save_picture(tmp_path / "a.png")
    cli(f"convert {save_json(tmp_path / 'labels/a.json', document)} -o a.h5")
    cli("convert a.h5 -o deep/out/a.json")
    assert not Path("deep/a.png").exists()
    assert read_dataset(Path("deep/out/a.json")).images[0].read().shape == (20, 30)


def test_images_are_found_after_a_pipe_and_after_the_project_moves(cli, tmp_path):
    pixels = save_picture(tmp_path / "lab/raw/a.png")
    save_json(tmp_path / "lab/raw/a.json", coco_document())
    cli("convert - -o lab/work/b.json", stdin=cli("convert lab/raw/a.json").out)
    shutil.move("lab", "moved")
    assert (read_dataset(Path("moved/work/b.json")).images[0].read() == pixels).all()


def test_an_image_with_no_annotations_is_not_taken_for_empty(tmp_path):
    document = coco_document()
    document["images"].append({"id": 1, "file_name": "b.png", "height": 20, "width": 30})
    dataset = read_dataset(save_json(tmp_path / "a.json", document))
    assert dataset.images[1].status is Status.UNANNOTATED
    assert [image.name for image in dataset.labeled_part().images] == ["a.png"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(tmp_path, encoding):
    clean = read_dataset(save_json(tmp_path / "a.json", coco_document()))
    (tmp_path / "b.json").write_text(
        json.dumps(coco_document(image_id="0", category_id=7.0)), encoding
    )
    assert same_masks(read_dataset(tmp_path / "b.json").objects, clean.objects)


def test_cvat_masks_are_objects_although_flagged_as_crowds(tmp_path):
    document = coco_document(iscrowd=1, attributes={"occluded": False})
    assert len(read_dataset(save_json(tmp_path / "a.json", document)).objects) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 9}, "annotation 0.*no image has the id 9"),
        ({"category_id": 9}, "annotation 0.*no category"),
        ({"segmentation": []}, "boxes but no masks"),
        ({"segmentation": [[0, 0, 1e12, 0, 5, 5]]}, "annotation 0.*polygon"),
        ({"segmentation": {"size": [5, 5], "counts": [25]}}, "annotation 0.*size"),
        ({"segmentation": {"size": [20, 30], "counts": [5, 5]}}, "does not add up"),
        ({"score": float("nan")}, "score"),
    ],
)
def test_a_bad_annotation_is_named(tmp_path, change, cause):
    with pytest.raises(OrgatkError, match=f"a.json.*{cause}"):
        read_dataset(save_json(tmp_path / "a.json", coco_document(**change)))


def test_a_newer_format_is_refused(tmp_path):
    document = coco_document() | {"info": {"orgatk": {"format": 99, "version": "9.0"}}}
    with pytest.raises(OrgatkError, match="Upgrade"):
        read_dataset(save_json(tmp_path / "a.json", document))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")

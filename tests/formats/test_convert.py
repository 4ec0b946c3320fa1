import json
import math
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

from orgatk.data.dataset import Status
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats.tools.importing import Hints
from orgatk.formats.tools.recognise import read_any
from orgatk.sources.images import ImageFile, encode_png
from tests.helpers import save_json, save_picture

SAMPLES = Path(__file__).parents[3] / "shared" / "formats"


def polygon(left, top, right, bottom, group, layer, category="cyst"):
    points = [[left, top], [right, top], [right, bottom], [left, bottom]]
    return {"category": category, "group": group, "layer": layer, "segmentation": points}


def save_isat(path, *objects):
    info = {"description": "ISAT", "name": f"{path.stem}.png", "height": 20, "width": 30}
    return save_json(path, {"info": info, "objects": objects})


def test_isat_objects_keep_their_whole_masks_less_holes_above_them(tmp_path):
    save_isat(
        tmp_path / "a.json",
        polygon(5, 0, 14, 9, group=7, layer=4),
        polygon(6, 2, 7, 3, group=0, layer=2, category="__background__"),
        polygon(0, 0, 9, 9, group="1", layer=1),
        polygon(20, 0, 21, 1, group=1, layer=3),
        polygon(20, 10, 22, 12, group=1, layer=5, category="solid"),
    )
    dataset, recognised = read_any(tmp_path)
    assert recognised == "isat"
    assert [(i.category, i.mask.area) for i in dataset.objects] == [
        (1, 100 - 4 + 4),
        (1, 100),
        (2, 9),
    ]
    assert [category.name for category in dataset.categories] == ["cyst", "solid"]


def test_isat_folders_keep_paths_and_list_images_with_no_labels(tmp_path):
    for day in "day0", "day6":
        save_picture(tmp_path / day / "A01.png")
        save_isat(tmp_path / day / "A01.json", polygon(0, 0, 4, 4, 1, 1))
    save_picture(tmp_path / "day6/A02.PNG")
    (tmp_path / "day6/._A02.png").write_text("a Mac's notes")
    assert [(image.name, image.status) for image in read_any(tmp_path)[0].images] == [
        ("day0/A01.png", Status.LABELED),
        ("day6/A01.png", Status.LABELED),
        ("day6/A02.PNG", Status.UNLABELED),
    ]


@pytest.mark.parametrize(
    ("picture", "labels"),
    [("a.png", "a_cp_masks.png"), ("images/a.png", "masks/a.tif"), ("img2d.png", "mask2d.tif")],
)
def test_label_images_pair_by_the_usual_names(tmp_path, picture, labels):
    pixels = save_picture(tmp_path / picture)
    values = np.zeros((20, 30), np.uint16)
    values[:2, :2], values[5:8, 5:8], values[15, 15] = 3, 60000, 3
    (tmp_path / labels).parent.mkdir(exist_ok=True)
    PIL.Image.fromarray(values).save(tmp_path / labels)
    [image] = read_any(tmp_path)[0].images
    assert [instance.mask.area for instance in image.instances] == [5, 9]
    assert (image.read() == pixels).all()


def test_a_binary_mask_gives_its_connected_parts(tmp_path):
    values = np.zeros((20, 30), np.uint8)
    values[:2, :2] = values[5:8, 5:8] = 255
    PIL.Image.fromarray(values).save(tmp_path / "a.png")
    dataset, _ = read_any(tmp_path / "a.png")
    assert [instance.mask.area for instance in dataset.objects] == [4, 9]
    with pytest.raises(UnreadableImageError, match="no such image"):
        dataset.images[0].read()


def test_a_label_volume_is_refused(tmp_path):
    tifffile.imwrite(
        tmp_path / "mask.tif", np.arange(3000, dtype=np.uint16).reshape(5, 20, 30) // 150
    )
    with pytest.raises(OrgatkError, match="one 2D plane"):
        read_any(tmp_path / "mask.tif")


def test_sixteen_bit_colour_survives_png_and_tiff(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 4096, (20, 30, 3), np.uint16)
    (tmp_path / "a.png").write_bytes(encode_png(pixels))
    tifffile.imwrite(tmp_path / "a.tif", pixels, compression="lzw", byteorder=">")
    for name in "a.png", "a.tif":
        assert (ImageFile(tmp_path / name).read() == pixels).all()


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_truncated_image_is_refused(tmp_path, name):
    path = tmp_path / name
    save_picture(path, (200, 200))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableImageError, match=name):
        ImageFile(path).read()


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs files written by the tools themselves")
def test_files_written_by_other_tools():
    refused = {"stardist_3d": "3D volume", "boxes_only": "no masks", "bare_list": "over the limit"}
    for sample in json.loads((SAMPLES / "expected.json").read_text()):
        path, name = SAMPLES / sample["path"], sample["path"]
        width, height = sample.get("max_xy") or (sample["width"] or 4096, sample["height"] or 4096)
        hints = Hints(size=(math.ceil(height), math.ceil(width)))
        if causes := [cause for word, cause in refused.items() if word in name]:
            with pytest.raises(OrgatkError, match=causes[0]):
                read_any(path, hints)
        elif sample["instances"] is not None:
            images = read_any(path, hints)[0].images
            kept = [i for m in images for i in (m.objects if "labelme" in name else m.instances)]
            area, expected = sum(i.mask.area for i in kept), sample["total_area_px"] or 0
            assert len(kept) == sample["instances"], name
            if sample["format"] == "isat":  # Its own figures count only what is visible.
                assert area >= 0.97 * expected, name
            elif "-left" not in name:  # Those reach outside the image.
                assert area == pytest.approx(expected, rel=0.03, abs=5), name


def test_converting_a_folder_again_sees_its_new_images(cli, tmp_path):
    for name in "a.png", "b.png":
        save_picture(tmp_path / "plate" / name)
        cli("convert plate -o plate/all.json")
    assert len(read_any(tmp_path / "plate/all.json")[0].images) == 2

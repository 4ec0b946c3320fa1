"""Labels as tools and people really save them."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import roifile
import tifffile

from orgatk.curation.fields import fields_of
from orgatk.data.dataset import Category, Status
from orgatk.data.mask import Mask
from orgatk.data.view import View
from orgatk.errors import OrgatkError
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.formats.tools.importing import Hints
from orgatk.formats.tools.recognise import read_any
from orgatk.formats.tools.stamp import Stamp
from orgatk.imaging.light import display_range
from orgatk.sources.images import ImageFile
from tests.helpers import (
    coco_document,
    dataset_of,
    dense,
    disc,
    image_of,
    load_json,
    save_json,
    save_picture,
    square,
    table,
)

SIZE = 80, 120
DISCS = [disc(20, 20, 10), disc(60, 30, 14), disc(95, 60, 12)]
AREAS = sorted(mask.area for mask in DISCS)
UNION = dense(Mask.union(DISCS), *SIZE)
NUMBERED = sum(n * dense(mask, *SIZE) for n, mask in enumerate(DISCS, 1))


def areas(source, **hints):
    return sorted(i.mask.area for i in read_any(Path(source), Hints(**hints))[0].objects)


def classes(source):
    dataset = read_any(Path(source))[0]
    names = {category.id: category.name for category in dataset.categories}
    return sorted(names[instance.category] for instance in dataset.objects)


def ring(x, y, radius, corners=24):
    angles = 2 * np.pi * np.arange(corners) / corners
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def save(name, pixels, **options):
    PIL.Image.fromarray(np.ascontiguousarray(pixels)).save(name, **options)


@pytest.fixture
def photo(cli):
    return save_picture(Path("a.png"), SIZE)


MASKS = {
    "green.png": np.where(UNION[..., None], [0, 90, 0], 0).astype("u1"),
    "red on blue.png": np.where(UNION[..., None], [255, 0, 0], [0, 0, 255]).astype("u1"),
    "black on white.png": np.where(UNION, 0, 255).astype("u1"),
    "two on one.png": (UNION + 1).astype("u1"),
    "one on two.png": (2 - UNION).astype("u1"),
    "seven.tif": (7 * UNION).astype("u2"),
    "alpha.png": np.dstack([np.zeros((*SIZE, 3)), 255 * UNION]).astype("u1"),
    "blurred.png": cv2.GaussianBlur(255 * UNION.astype("u1"), (0, 0), 0.8),
    "blurred and inverted.png": cv2.GaussianBlur(255 * (~UNION).astype("u1"), (0, 0), 0.8),
    "probabilities.tif": cv2.GaussianBlur(UNION.astype("f4"), (0, 0), 0.8),
    "compressed.jpg": 255 * UNION.astype("u1"),
    "numbered on minus one.tif": (NUMBERED - 1).astype("i4"),
    "numbered on one.png": (NUMBERED + 1).astype("u1"),
    "colours on white.png": np.array([[255] * 3, [0] * 3, [9, 0, 0], [0, 9, 0]], "u1")[NUMBERED],
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_in_any_colours_gives_its_objects(photo, name):
    save(f"a_mask{Path(name).suffix}", MASKS[name])
    assert areas(".") == pytest.approx(AREAS, rel=0.03)


def test_touching_objects_with_high_numbers_are_no_soft_edge(photo):
    save(
        "a_mask.png",
        np.pad(np.kron([[10, 120, 250]], np.ones((9, 9))), ((0, 71), (0, 93))).astype("u1"),
    )
    assert areas(".") == [81] * 3


def test_photographs_are_no_masks_whatever_they_are_called(cli):
    for name in "WT_A01.png", "GT_A02.png", "labels/A03.png", "seg 2/A04 mask.png":
        save_picture(Path(name))
    dataset = read_any(Path())[0]
    assert (len(dataset.images), dataset.objects) == (4, [])


def test_an_export_to_a_folder_called_labels_reads_back(cli):
    write_dataset(dataset_of(image_of(DISCS, size=SIZE)), Path("set/a.json"))
    cli("convert set/a.json --to labels -o labels")
    assert areas("labels") == AREAS


def test_cellposes_other_files_are_no_images_and_its_pickle_is_mentioned(cli, photo):
    Path("a_seg.npy").write_bytes(b"not to be opened")
    assert "Save masks" in cli("convert .", expect=1).err
    save("a_cp_masks.png", NUMBERED.astype("u2"))
    for ending in "outlines", "flows", "cp_output":
        save_picture(Path(f"a_{ending}.png"), SIZE)
    result = cli("convert .")
    assert "_seg.npy" in result.err and len(json.loads(result.out)["images"]) == 1
    assert len(read_dataset(Path()).images) == 1


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_upright_is_as_pillow_turns_it(tmp_path, suffix, tag):
    path, exif = tmp_path / f"a.{suffix}", PIL.Image.Exif()
    exif[274] = tag
    save(path, NUMBERED.astype("u1") * 80, exif=exif)
    with path.open("rb") as file:
        expected = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(file)))
    turned = ImageFile(path, View(upright=True))
    assert turned.size() == expected.shape and (turned.read() == expected).all()


@pytest.mark.parametrize(
    ("tool", "suffix", "turned"),
    [
        ("isat", "jpg", False),
        ("isat", "tif", True),
        ("labelme", "jpg", True),
        ("labelme", "tif", True),
        ("yolo", "jpg", True),
        ("coco", "jpg", True),
        ("imagej", "tif", False),
    ],
)
def test_each_tool_has_its_own_rule_for_rotation(cli, tool, suffix, turned):
    name, exif, points = f"a.{suffix}", PIL.Image.Exif(), ring(20, 20, 7)
    exif[274] = 3
    shown = 200 - 180 * dense(DISCS[0], *SIZE).astype("u1")
    save(name, shown[::-1, ::-1] if turned else shown, exif=exif)
    shape = {
        "category": "a",
        "label": "a",
        "segmentation": points.tolist(),
        "points": points.tolist(),
    }
    coco = coco_document(segmentation=[points.ravel().tolist()])
    coco["images"][0] |= {"file_name": name, "height": 80, "width": 120}
    documents = {
        "isat": {"info": {"name": name, "height": 80, "width": 120}, "objects": [shape]},
        "labelme": {"imagePath": name, "shapes": [shape]},
        "coco": coco,
    }
    if tool == "yolo":
        Path("a.txt").write_text(" ".join(map(str, [0, *(points / SIZE[::-1]).ravel()])))
    elif tool == "imagej":
        roifile.ImagejRoi.frompoints(points).tofile("a.roi")
    else:
        save_json(Path("a.json"), documents[tool])
    cli("convert . -o out.json")
    assert float(table(cli, "out.json")[0]["mean_intensity"]) < 40


def test_an_imagej_spline_is_the_curve_and_not_its_knots(photo):
    roi = roifile.ImagejRoi.frompoints(ring(50, 40, 30, corners=6))
    roi.options |= roifile.ROI_OPTIONS.SPLINE_FIT
    roi.tofile("a.roi")
    assert areas(".") == pytest.approx([np.pi * 30**2], rel=0.01)


@pytest.mark.parametrize(
    ("axes", "shape", "place", "level"),
    [
        ("CYX", (3,), {"position": 3}, 2),
        ("ZYX", (3,), {"position": 2}, 1),
        ("ZCYX", (3, 2), {"position": 6}, 5),
        ("ZCYX", (3, 2), {"c_position": 1, "z_position": 2, "t_position": 1}, 2),
    ],
)
def test_an_imagej_position_is_a_channel_or_a_plane(cli, axes, shape, place, level):
    stack = np.arange(np.prod(shape), dtype="u1").reshape(*shape, 1, 1) * np.ones(SIZE, "u1")
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": axes})
    replace(roifile.ImagejRoi.frompoints(ring(20, 20, 9)), **place).tofile("a.roi")
    cli("convert . -o out.json")
    assert [row["mean_intensity"] for row in table(cli, "out.json")] == [str(level)]


def feature(points, kind="annotation", name=None):
    properties = {"objectType": kind} | ({"classification": {"name": name}} if name else {})
    geometry = {"type": "Polygon", "coordinates": [points.tolist()]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.mark.parametrize("parent", [None, "Tumor", "Region*"])
def test_qupaths_parent_regions_are_no_objects(photo, parent):
    detections = [feature(ring(x, 40, 8), "detection") for x in (30, 50)]
    by_hand = feature(ring(100, 40, 8))
    save_json(Path("a.geojson"), [feature(ring(40, 40, 35), name=parent), *detections, by_hand])
    assert classes(".") == ["organoid"] * 3


def test_a_new_shape_joins_the_one_class_that_there_is(cli, photo):
    save_json(Path("a.geojson"), [feature(ring(30, 40, 8), name="cyst"), feature(ring(70, 40, 8))])
    assert classes(".") == ["cyst"] * 2


def test_a_new_roi_among_several_classes_is_named_after_its_own(cli):
    image = image_of(DISCS[:2], size=SIZE)
    image = image.labeled(replace(i, category=n) for n, i in enumerate(image.instances, 1))
    kinds = Category(1, "live"), Category(2, "dead")
    write_dataset(replace(dataset_of(image), categories=kinds), Path("set/a.json"))
    cli("convert set/a.json --to imagej -o out")
    rois = roifile.roiread("out/a_RoiSet.zip")
    for name, status in ("0060-0095", 1), ("Dead-1", 0):
        new = roifile.ImagejRoi.frompoints(ring(95, 60, 9), name=name)
        roifile.roiwrite("out/a_RoiSet.zip", [*rois, new], mode="w")
        result = cli("convert out", expect=status)
    assert "Classes: 'live' (1), 'dead' (2)" in result.err


def save_labelme(*shapes):
    entries = [
        {"label": name, "points": p.tolist(), "group_id": group} for name, p, group in shapes
    ]
    save_json(Path("a.json"), {"imagePath": "a.png", "shapes": entries})


def test_spellings_are_one_class_and_ignore_is_none(photo):
    names = "Organoid", "organoid ", "ignore"
    save_labelme(*((name, ring(20 + 30 * n, 40, 9), None) for n, name in enumerate(names)))
    assert classes(".") == ["Organoid"] * 2

    document = coco_document()
    document["categories"] = [{"id": n, "name": name} for n, name in enumerate(names)]
    document["annotations"] = [document["annotations"][0] | {"category_id": n} for n in range(3)]
    dataset = read_dataset(save_json(Path("coco.json"), document))
    assert (len(dataset.categories), len(dataset.objects)) == (1, 2)


def test_a_copied_outline_is_another_object_and_a_second_part_is_not(photo):
    save_labelme(("a", ring(20, 40, 9), 1), ("a", ring(60, 40, 10), 1))
    assert len(areas(".")) == 2
    save_labelme(("a", ring(20, 40, 9), 1), ("a", ring(40, 40, 5, corners=7), 1))
    assert len(areas(".")) == 1


def test_in_an_export_any_second_polygon_of_a_whole_object_is_a_copy(cli):
    two_parts = Mask.union([square(60, 60, 9), square(80, 60, 9)])
    write_dataset(dataset_of(image_of([DISCS[0], two_parts], size=SIZE)), Path("set/a.json"))
    cli("convert set/a.json --to isat -o out")
    document = load_json(Path("out/a.json"))
    reshaped = document["objects"][0] | {"segmentation": ring(90, 20, 5, corners=5).tolist()}
    save_json(Path("out/a.json"), document | {"objects": [*document["objects"], reshaped]})
    assert len(areas("out")) == 3 and two_parts.area in areas("out")


def test_isats_preselected_background_is_a_hole_only_inside_an_object(cli, photo):
    def save_with(background):
        shapes = (
            ("cyst", ring(40, 40, 20)),
            ("cyst", ring(70, 40, 22)),
            ("__background__", background),
        )
        objects = [
            {"category": name, "segmentation": points.tolist(), "layer": n, "group": n}
            for n, (name, points) in enumerate(shapes, 1)
        ]
        info = {"name": "a.png", "height": 80, "width": 120}
        save_json(Path("a.json"), {"info": info, "objects": objects})

    save_with(ring(45, 40, 8))
    assert "1 holes" in cli("convert .").err and areas(".")[1] > np.pi * 22**2
    save_with(ring(55, 60, 15))
    assert "x 56, y 60 is no hole" in cli("convert .", expect=1).err


def test_yolo_names_boxes_and_unknown_classes(cli):
    polygon = "0.1 0.1 0.5 0.1 0.5 0.5"
    rows = {"a": f"1 {polygon}\n0 .8 .8 .2 .2", "b": "0 .5 .5 .2 .2", "c": ""}
    for name, text in rows.items():
        save_picture(Path(f"images/{name}.png"))
        Path("labels").mkdir(exist_ok=True)
        Path(f"labels/{name}.txt").write_text(text)
    Path("classes.txt").write_text("bubble\r\ncyst\r\n")
    first, only_boxes, empty = read_any(Path())[0].images
    assert classes(".") == ["cyst"] and [i.ignored for i in first.instances] == [False, True]
    assert (only_boxes.status, empty.status) == (Status.UNLABELED, Status.LABELED)
    Path("labels/c.txt").write_text(f"2 {polygon}")
    assert "its class, 2, is not among" in cli("convert .", expect=1).err


def test_a_coco_box_with_no_mask_is_not_background(tmp_path):
    document = coco_document()
    box = {"category_id": 7, "segmentation": [], "bbox": [15, 5, 4, 4]}
    document["images"].append(document["images"][0] | {"id": 1, "file_name": "b.png"})
    document["annotations"] += [box | {"image_id": 0}, box | {"image_id": 1}]
    first, second = read_dataset(save_json(tmp_path / "a.json", document)).images
    assert [i.ignored for i in first.instances] == [False, True] and not second.is_outlined


@pytest.mark.parametrize(
    "name", ["..\\upload\\4\\8ab3c1d2-a b.png", "/data/local-files/?d=plates/a%20b.png"]
)
def test_label_studios_paths(tmp_path, name):
    pixels, document = save_picture(tmp_path / "images/a b.png"), coco_document()
    document["images"][0]["file_name"] = name
    assert (read_dataset(save_json(tmp_path / "a.json", document)).images[0].read() == pixels).all()


def brush_code(mask):
    """One run for each of its values, with 16 bits for every length."""
    values = np.repeat(255 * mask.ravel(), 4)
    starts = [0, *np.flatnonzero(np.diff(values)) + 1, len(values)]
    runs = (f"100{b - a - 1:016b}{values[a]:08b}" for a, b in itertools.pairwise(starts))
    bits = f"{len(values):032b}{7:05b}{'1111' * 4}{''.join(runs)}"
    return np.packbits(list(map(int, bits))).tolist()


def test_label_studios_own_json(cli, photo):
    size = {"original_height": 80, "original_width": 120}
    results = [
        {"type": "brushlabels", "value": {"rle": brush_code(UNION), "brushlabels": ["cyst"]}},
        {"type": "polygonlabels", "value": {"points": [[0, 0], [10, 0], [10, 10], [0, 10]]}},
        {"type": "ellipselabels", "value": {"x": 50, "y": 80, "radiusX": 10, "radiusY": 5}},
    ]
    task = {"data": {"image": "/data/upload/1/8ab3c1d2-a.png"}}
    save_json(
        Path("project.json"), [task | {"annotations": [{"result": [r | size for r in results]}]}]
    )
    [image] = read_any(Path("project.json"))[0].images
    assert (image.read() == photo).all() and classes("project.json") == ["cyst"] * 5
    assert areas("project.json") == pytest.approx([96, np.pi * 12 * 4, *AREAS], rel=0.02)
    save("task-1-annotation-1-by-1-tag-cyst-0.png", UNION.astype("u1"))
    assert "Export JSON" in cli("convert .", expect=1).err


def test_results_that_name_their_files_are_matched_by_name(cli):
    document = coco_document()
    document["images"] = [
        document["images"][0] | {"id": n, "file_name": f"{1 - n}.png"} for n in (0, 1)
    ]
    save_json(Path("truth.json"), document)
    result = document["annotations"][0] | {"image_id": 1, "file_name": "1.png", "score": 0.9}
    save_json(Path("found.json"), [result])
    assert json.loads(cli("eval truth.json found.json --json").out)["map"] == 100


def test_exports_follow_each_tools_rules(cli):
    many = [square(2 * (n % 80), 2 * (n // 80), 1) for n in range(4000)]
    scores = np.linspace(0.51234, 0.9, len(many)).round(5).tolist()
    image = image_of(many, "images/day0/A01.png", (160, 160), scores=scores)
    write_dataset(dataset_of(image), Path("set/a.json"))
    for kind in "isat", "yolo", "geojson":
        cli(f"convert set/a.json --to {kind} -o {kind}")
    assert len(load_json(Path("isat/images_day0_A01.json"))["info"]["note"]) < 32_767
    assert Path("yolo/labels/images_day0_A01.txt").exists()
    first = load_json(Path("geojson/images/day0/A01.geojson"))["features"][0]
    assert len(first["properties"]["classification"]["color"]) == 3


def test_a_note_that_isat_has_cut_short_is_still_read():
    fields = {"image": "a", "root": None, "size": [1, 1], "view": {}, "predicted": True}
    note = json.dumps({"orgatk": fields | {"digest": "", "scores": [0.51234] * 4000}})
    assert Stamp.read(note[:32_767]).predicted


@pytest.mark.parametrize(
    ("names", "wells"),
    [
        ("B2_T01 B3_T01", "B2 B3"),
        ("B02_T01_Z03 B02_T02_Z03", "B02 B02"),
        ("ch01_A_12_t1 ch01_A_1_t1", "A_12 A_1"),
        ("D6_Plate_A01f00 D6_Plate_A02f00", "A01 A02"),
        ("B2_C01 B3_C01", "B2 B3"),
        ("A01 AF48", "A01 AF48"),
        ("B2_C01 B3_C02", ""),
        ("field_T01 field_T02", ""),
    ],
)
def test_wells_in_names(names, wells):
    images = [image_of([], f"{name}.tif") for name in names.split()]
    assert " ".join(f["well"] for f in fields_of(images, None) if f) == wells


def test_a_glob_for_names_does_not_match_a_folder():
    names = "HCT116/A01.tif", "HCT116/H01.tif", "controls/day0/A01.tif"
    plate = dataset_of(*(image_of([], name).without_labels() for name in names))
    for glob, expected in ("H*.tif", names[1]), ("controls/*", names[2]):
        assert [i.name for i in plate.with_empty([glob]).images if i.is_outlined] == [expected]


def test_a_negative_day_stays_a_number(cli):
    write_dataset(dataset_of(image_of([disc(9, 9, 5)], "day-1.png")), Path("a.json"))
    assert table(cli, "a.json --pattern 'day(?P<day>-?\\d+)'")[0]["day"] == "-1"


def test_grey_samples_are_planes(tmp_path):
    stack = np.array([np.full(SIZE, level, "u2") for level in (100, 900, 200)])
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack", planarconfig="separate")
    assert (ImageFile(tmp_path / "a.tif", View(plane="max")).read() == 900).all()


def test_an_ome_stack_in_several_files_is_one_image(cli):
    uuids = {f"z{z}.ome.tif": f"urn:uuid:{z:08}-0000-0000-0000-000000000000" for z in (0, 1)}
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{name}">{uuid}</UUID></TiffData>'
        for z, (name, uuid) in enumerate(uuids.items())
    )
    sizes = 'SizeX="120" SizeY="80" SizeZ="2" SizeC="1" SizeT="1" DimensionOrder="XYZCT"'
    body = (
        f'<Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint8" {sizes}>{planes}</Pixels></Image>'
    )
    Path("plate").mkdir()
    for level, (name, uuid) in enumerate(uuids.items(), 5):
        text = f'<?xml version="1.0"?><OME UUID="{uuid}">{body}</OME>'
        tifffile.imwrite(
            f"plate/{name}", np.full(SIZE, level, "u1"), metadata=None, description=text
        )
    cli("convert plate --plane max -o all.h5")
    for dataset in (
        read_dataset(Path("plate"), view=View(plane="max")),
        read_dataset(Path("all.h5")),
    ):
        assert [image.read().mean() for image in dataset.images] == [6]
    Path("plate/z1.ome.tif").unlink()
    with pytest.raises(OrgatkError, match="missing"):
        read_dataset(Path("plate"), view=View(plane="max")).images[0].read()


def test_a_hot_pixel_does_not_set_the_range_that_fid_sees():
    clean = 1000 + 2000 * UNION.astype("u2")
    hot = clean.copy()
    hot[7, 7] = 65535
    assert np.count_nonzero(display_range(hot) != display_range(clean)) == 1

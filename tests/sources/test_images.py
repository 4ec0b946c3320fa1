"""One picture in many forms, and one picture out of a stack."""

import json
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

from orgatk.data.view import View
from orgatk.formats.datasets import read_dataset
from orgatk.geometry.overlap import ious
from orgatk.sources import calibration
from orgatk.sources.images import ImageFile

METAXPRESS = """<MetaData><prop id="Description" type="string" value=""/><PlaneInfo>
<prop id="spatial-calibration-state" type="bool" value="{}"/>
<prop id="spatial-calibration-x" type="float" value="1.3622"/>
<prop id="spatial-calibration-y" type="float" value="1.3622"/>
<prop id="spatial-calibration-units" type="string" value="um"/></PlaneInfo></MetaData>"""


@pytest.fixture
def picture(project):
    return read_dataset(project / "test.json").images[0].read()


def test_the_same_picture_in_any_form_gives_the_same_objects(cli, project, picture):
    Path("plate/é è").mkdir(parents=True)
    deep, colour = picture.astype(np.uint16) * 16, np.dstack([picture] * 3)
    PIL.Image.fromarray(picture).save("plate/a.png")
    PIL.Image.fromarray(colour).convert("RGBA").save("plate/é è/b.PNG")
    tifffile.imwrite("plate/c.TIF", deep, compression="lzw", byteorder=">")
    tifffile.imwrite("plate/d.ome.tif", (picture / 255).astype(np.float32))
    tifffile.imwrite("plate/e.tif", picture.astype(np.uint32) << 20)
    tifffile.imwrite("plate/f.tif", colour.transpose(2, 0, 1), photometric="rgb", planarconfig=2)
    cli(f"predict plate --model {project}/teacher.safetensors -o found.json")
    first, *others = ([i.mask for i in m.objects] for m in read_dataset(Path("found.json")).images)
    assert len(others) == 5 and first
    for masks in others:
        assert len(masks) == len(first) and ious(first, masks).max(1).min() > 0.98


def test_a_stack_needs_a_choice_which_later_commands_keep(cli, project, picture):
    stack = np.zeros((3, 2, *picture.shape), np.uint8)
    stack[2, 1] = picture
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    line = f"predict a.tif --model {project}/teacher.safetensors"
    assert "ZCYX" in cli(line, expect=1).err
    assert "no channel 2" in cli(f"{line} --channel 2 --plane 0", expect=1).err
    found = cli(f"{line} --channel 1 --plane max").out
    assert json.loads(found)["annotations"]
    cli("convert - --to labelme -o out", stdin=found)
    assert (ImageFile(Path("out/a.png")).read() == picture).all()


def test_best_focus_takes_each_part_from_its_sharpest_plane(tmp_path):
    sharp = np.random.default_rng(0).integers(0, 255, (64, 128), np.uint8)
    planes = np.stack([cv2.blur(sharp, (9, 9))] * 2)
    planes[0, :, :64], planes[1, :, 64:] = sharp[:, :64], sharp[:, 64:]
    tifffile.imwrite(tmp_path / "a.tif", planes, imagej=True, metadata={"axes": "ZYX"})
    assert (ImageFile(tmp_path / "a.tif", View(plane="focus")).read() == sharp).mean() > 0.95


@pytest.mark.parametrize(
    ("options", "microns"),
    [
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "micron"}}, 0.25),
        ({"ome": True, "metadata": {"PhysicalSizeX": 650, "PhysicalSizeXUnit": "nm"}}, 0.65),
        ({"resolution": (5000, 5000), "resolutionunit": "CENTIMETER"}, 2),
        ({"resolution": (72, 72), "resolutionunit": "INCH"}, None),
        ({"imagej": True, "resolution": (1 / 352.8,) * 2, "metadata": {"unit": "micron"}}, None),
        ({"imagej": True, "resolution": (1 / 40,) * 2, "metadata": {"unit": "micron"}}, 40),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}}, None),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "pixel"}}, None),
        (
            {"description": METAXPRESS.format("on"), "metadata": None, "software": "MetaSeries"},
            1.3622,
        ),
        (
            {"description": METAXPRESS.format("off"), "metadata": None, "software": "MetaSeries"},
            None,
        ),
    ],
)
def test_calibration(tmp_path, options, microns):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint8), **options)
    assert ImageFile(tmp_path / "a.tif").pixel_size() == pytest.approx(microns)


def test_every_spelling_of_a_unit():
    micro = [
        "um",
        "UM",
        "µm",
        "μm",
        "\\u00B5m",
        "&#181;m",
        "micron",
        "Microns",
        "micrometer",
        "micrometres",
    ]
    assert {calibration.microns(2, 2, unit) for unit in micro} == {2}
    assert {calibration.microns(2000, 2000, unit) for unit in ("nm", "nanometers")} == {2}
    assert {calibration.microns(0.002, 0.002, unit) for unit in ("mm", "millimetre")} == {2}
    units = "millisecond", "sec", "min", "minutes", "hr", "hour", "day"
    assert [calibration.seconds(1, unit) for unit in units] == [1e-3, 1, 60, 60, 3600, 3600, 86400]

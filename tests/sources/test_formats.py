"""Each format gives the planes that were saved, with their names and calibration."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr

from orgatk.curation.fields import fields_of
from orgatk.data.view import View
from orgatk.errors import AmbiguousStackError, UnreadableImageError
from orgatk.formats.datasets import read_dataset
from orgatk.sources.images import ImageFile
from tests.helpers import save_picture, table
from tests.sources import writers
from tests.sources.writers import hyperstack, nd2_stand_in, noise

STACK = noise(2, 2, 3, 20, 30)
"""TCZYX."""
CHANNELS = ["GFP", "Brightfield"]
VENDOR = Path(__file__).resolve().parents[3] / "shared/formats/vendor"


def pictures(path, **view):
    return np.array([image.read() for image in read_dataset(path, view=View(**view)).images])


def imagej(path, **options):
    metadata = {"axes": "TZCYX", "unit": "um", "finterval": 10, "tunit": "min", "Labels": CHANNELS}
    stack = STACK.swapaxes(1, 2)
    tifffile.imwrite(path, stack, imagej=True, resolution=(2, 2), metadata=metadata, **options)


def ome(path):
    metadata = {"axes": "TCZYX", "PhysicalSizeX": 0.5, "Channel": {"Name": CHANNELS}}
    metadata |= {"TimeIncrement": 600_000, "TimeIncrementUnit": "ms"}
    tifffile.imwrite(path, STACK, ome=True, photometric="minisblack", metadata=metadata)


def czi(path, compression=None):
    writers.save_czi(path, [STACK], dict(enumerate(CHANNELS)), compression)


def ome_zarr(path, version):
    group = zarr.open_group(path, mode="w", zarr_format=version)
    writers.save_zarr_image(group, STACK, "tczyx", CHANNELS)


FILES = {
    "imagej.tif": (imagej, 600),
    "big-endian-and-one-page.tif": (lambda path: imagej(path, truncate=True, byteorder=">"), 600),
    "compressed.tif": (lambda path: imagej(path, compression="zlib"), 600),
    "a.ome.tif": (ome, 600),
    "a.czi": (czi, None),
    "zstd0.czi": (lambda path: czi(path, "zstd0:"), None),
    "zstd1.czi": (lambda path: czi(path, "zstd1:PreProcess=HiLoByteUnpack"), None),
    "a.lif": (lambda path: writers.save_lif(path, {"a": (STACK, "TCZYX")}), 30),
    "2.ome.zarr": (lambda path: ome_zarr(path, 2), 600),
    "3.zarr": (lambda path: ome_zarr(path, 3), 600),
}


@pytest.mark.parametrize("name", FILES)
def test_each_time_point_is_an_image_of_the_chosen_channel_and_plane(cli, name):
    save, interval = FILES[name]
    save(Path(name))
    assert (pictures(name, channel=0, plane=2) == STACK[:, 0, 2]).all()
    assert (pictures(".", channel=1, plane="min") == STACK[:, 1].min(1)).all()
    [scene] = json.loads(cli(f"info {name} --json").out)
    assert scene["axes"] == dict(zip("TCZYX", STACK.shape, strict=True))
    assert scene["channels"] == (["Gray"] * 2 if name == "a.lif" else CHANNELS)
    assert scene["pixel_size_um"] == pytest.approx(0.5)
    assert scene["interval_s"] == pytest.approx(interval)


def test_the_brightfield_channel_and_the_best_focus_are_chosen_and_said(cli):
    ome("a.ome.tif")
    assert "channel 1, Brightfield" in cli("convert a.ome.tif -o a.json").err
    views = [image.view for image in read_dataset("a.json").images]
    assert views == [View(1, "focus", time=0), View(1, "focus", time=1)]


def test_a_choice_that_is_not_plain_is_asked_for(cli):
    hyperstack("two.tif", noise(2, 9, 9), "CYX", Labels=["GFP", "DAPI"])
    assert "--channel N (0 GFP, 1 DAPI)" in cli("predict two.tif", expect=1).err
    # ImageJ saves a time-lapse like this, unless it is told otherwise.
    text = "ImageJ=1.53t\nimages=5\nslices=5\n"
    tifffile.imwrite("pages.tif", noise(5, 9, 9), description=text, metadata=None)
    assert "--plane N" in cli("predict pages.tif", expect=1).err
    hyperstack("lapse.tif", noise(5, 9, 9), "TYX")
    assert "Leave out --plane" in cli("predict lapse.tif --plane 2", expect=1).err


def test_time_is_never_projected(tmp_path):
    hyperstack(tmp_path / "a.tif", frames := noise(5, 9, 9), "TYX")
    assert np.array_equal(pictures(tmp_path, plane="max"), frames)
    with pytest.raises(AmbiguousStackError, match="time point"):
        ImageFile(tmp_path / "a.tif").read()


def test_scenes_far_apart_on_the_stage_keep_their_own_size_and_colours(tmp_path):
    scenes = noise(2, 1, 1, 1, 20, 30, 3, dtype="u1")
    for name, compression in ("a.czi", None), ("b.czi", "zstd1:"):
        writers.save_czi(tmp_path / name, scenes, compression=compression)
        assert np.array_equal(pictures(tmp_path / name), scenes[:, 0, 0, 0, ..., ::-1])


def test_a_leica_log_is_left_out_and_tiles_are_scenes(cli):
    tiles = noise(3, 20, 30)
    writers.save_lif(Path("a.lif"), {"log": (noise(40), "T"), "scan": (tiles, "MYX")})
    assert "log (no picture)" in cli("info a.lif").err
    assert np.array_equal(pictures("a.lif"), tiles)


def test_leica_images_of_one_name_are_all_kept(tmp_path):
    first, second = scenes = noise(2, 20, 30)
    writers.save_lif(tmp_path / "a.lif", {"well": (first, "YX"), "well ": (second, "YX")})
    assert np.array_equal(pictures(tmp_path), scenes)


def test_nikon_frames_go_to_their_own_position_time_and_depth(cli, monkeypatch):
    stack = noise(3, 2, 4, 2, 20, 30)
    monkeypatch.setattr("nd2.ND2File", lambda _: nd2_stand_in(stack, ["B2", "B3"], CHANNELS))
    Path("a.nd2").touch()
    by_position = stack.swapaxes(0, 1)
    assert np.array_equal(pictures("a.nd2", plane=2), by_position[:, :, 2, 1].reshape(6, 20, 30))
    scenes = json.loads(cli("info a.nd2 --json").out)
    assert [(s["well"], s["interval_s"]) for s in scenes] == [("B2", 8), ("B3", 8)]


@pytest.mark.parametrize("version", [2, 3])
def test_a_plate_gives_its_wells_and_sites(tmp_path, version):
    sites = noise(3, 2, 20, 30)
    sites[2, 1] = 0
    writers.save_zarr_plate(tmp_path / "day1.zarr", {"B/3": sites[:2], "C/10": sites[2:]}, version)
    *images, unsaved = read_dataset(tmp_path).images
    assert np.array_equal([image.read() for image in images], sites.reshape(6, 20, 30)[:5])
    fields = [(each["well"], each["scene"]) for each in fields_of(images[::2], None)]
    assert fields == [("B3", "0"), ("B3", "1"), ("C10", "2")]
    with pytest.raises(UnreadableImageError, match=r"scene 2, time 1.*never saved"):
        unsaved.read()


@pytest.mark.parametrize(
    ("names", "wells"),
    [(["B3-Site_0", "C4-Site_0"], ["B3", "C4"]), (["P1", "P2"], [None, None])],
)
def test_ome_scenes_are_images_and_their_names_may_be_wells(tmp_path, names, wells):
    scenes = noise(2, 20, 30)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for scene, name in zip(scenes, names, strict=True):
            file.write(scene, metadata={"Name": name})
    assert np.array_equal(pictures(tmp_path), scenes)
    assert [f.get("well") for f in fields_of(read_dataset(tmp_path).images, None)] == wells


@pytest.mark.parametrize("companion", [None, "plate.companion.ome"])
def test_ome_files_are_one_image_only_where_they_share_one(tmp_path, companion):
    wells = noise(2, 3, 20, 30)
    files = [[(f"{n}_{z}.tif", p) for z, p in enumerate(well)] for n, well in enumerate(wells)]
    writers.save_ome_files(tmp_path, files, companion)
    assert np.array_equal(pictures(tmp_path, plane="max"), wells.max(1))
    assert np.array_equal(pictures(tmp_path / "1_2.tif", plane=0), wells[1:, 0])


@pytest.mark.parametrize("first", [True, False])
def test_a_thumbnail_is_left_out_and_a_second_picture_is_a_scene(cli, first):
    large, other = noise(90, 120), noise(80, 70)
    with tifffile.TiffWriter("a.tif") as file:
        for page in [large[::9, ::9], large, other] if first else [large, large[::9, ::9], other]:
            file.write(page, metadata=None)
    assert "a thumbnail" in cli("info a.tif").err
    images = read_dataset("a.tif").images
    assert [image.read().tolist() for image in images] == [large.tolist(), other.tolist()]


def test_an_inverting_table_is_read_as_fiji_shows_it(tmp_path):
    stored, ramp = noise(2, 20, 30, dtype="u1"), np.tile(np.arange(256, dtype="u1"), (3, 1))
    tifffile.imwrite(tmp_path / "a.tif", stored[0], photometric="miniswhite")
    tifffile.imwrite(tmp_path / "b.tif", stored[0], imagej=True, colormap=~ramp * np.uint16(256))
    hyperstack(tmp_path / "c.tif", stored, "CYX", LUTs=[~ramp, ramp])
    assert np.array_equal(pictures(tmp_path, channel=0), [~stored[0]] * 3)
    assert np.array_equal(pictures(tmp_path / "c.tif", channel=1), stored[1:])


@pytest.mark.parametrize("layout", ["separate", "contig"])
def test_grey_planes_stored_as_samples_are_no_colours(tmp_path, layout):
    planes = noise(3, 20, 30)
    stored = planes if layout == "separate" else np.moveaxis(planes, 0, -1)
    options = {"photometric": "minisblack", "planarconfig": layout, "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert np.array_equal(pictures(tmp_path, plane=1), planes[1:2])
    with pytest.raises(AmbiguousStackError, match="--plane"):
        pictures(tmp_path)


@pytest.mark.parametrize("name", ["a.ome.tif", "a.czi"])
def test_a_file_that_was_copied_in_part_is_called_truncated(cli, name):
    FILES[name][0](file := Path(name))
    file.write_bytes(file.read_bytes()[: -file.stat().st_size // 10])
    assert "truncated" in cli(f"info {name}", expect=1).err


def test_flaws_that_a_reader_works_round_stay_off_the_terminal(tmp_path):
    picture = PIL.Image.fromarray(noise(20, 30, 3, dtype="u1"))
    picture.save(tmp_path / "a.png", icc_profile=b"none" * 50)
    picture.save(tmp_path / "b.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0\x05\0\x12\x01")
    line = sys.executable, "-m", "orgatk", "convert", tmp_path, "-o", tmp_path / "a.h5"
    said = subprocess.run(line, capture_output=True, text=True)
    assert said.returncode == 0 and "warning" not in said.stderr.lower()


def test_what_cannot_be_opened_is_named(cli):
    save_picture(Path("plate/a.png"))
    imagej(Path("plate/cut.tif"))
    whole = Path("plate/cut.tif").read_bytes()
    Path("plate/cut.tif").write_bytes(whole[: len(whole) // 2])
    broken = ["b.nd2", "c.czi", "d.lif"]
    for name in *broken, "e.oir", "f.gif":
        Path("plate", name).write_bytes(b"\x00\x01junk" * 99)
    said = cli("info plate", expect=3).err
    assert all(name in said for name in [*broken, "cut.tif", "e.oir", "f.gif"])
    assert "cannot open the format of e.oir" in cli("predict plate/e.oir", expect=1).err
    assert "is no ND2 file" in cli("predict plate/b.nd2", expect=1).err
    Path("notes.pdf").write_bytes(b"%PDF-1.7")
    assert "neither a data set" in cli("predict notes.pdf", expect=1).err


def test_a_png_over_pillows_limit_opens_and_the_limit_stays(tmp_path, monkeypatch):
    assert PIL.Image.MAX_IMAGE_PIXELS
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    pixels = save_picture(tmp_path / "a.png")
    assert np.array_equal(pictures(tmp_path), [pixels])


def test_info_loads_no_network_and_no_reader_that_it_does_not_need(tmp_path):
    imagej(tmp_path / "a.tif")
    script = (
        "import sys; from orgatk.cli.app import invoke; invoke(['info', sys.argv[1]]);"
        "print({'torch', 'nd2', 'zarr', 'czifile', 'liffile'} & set(sys.modules))"
    )
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert "T 2, Z 3, C 2" in said and said.endswith("set()\n")


@pytest.mark.skipif(not VENDOR.exists(), reason="the microscopes' samples are not here")
def test_microscopes_own_files_go_through_info_predict_and_measure(cli):
    scenes = json.loads(cli(f"info {VENDOR} --json").out)
    sizes = [round(scene["pixel_size_um"] or 0, 4) for scene in scenes]
    assert sizes == [5.2304, 5.2304, 0, 0.0794, 0.1, 0.1, 0.325, 0.3234]
    assert [scene["axes"].get("T", 1) for scene in scenes] == [10, 10, 3, 7, 1, 1, 53, 1]
    cli(f"predict {VENDOR} --channel 0 --diameter 40 -o found.json")
    rows = table(cli, "found.json --per-image")
    assert len(rows) == 86 and "unreadable" not in {row["status"] for row in rows}

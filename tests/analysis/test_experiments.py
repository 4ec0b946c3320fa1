"""`measure` on time-lapses, plates and stacks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from orgatk.data.dataset import Category, Dataset, Instance, Status
from orgatk.data.tracks import TrackPoint
from orgatk.formats.datasets import read_dataset, write_dataset
from tests.analysis.test_measure import columns, table
from tests.helpers import dataset_of, image_of, square

PATTERN = r"--pattern '(?P<well>[A-H]\d+)_t(?P<time>\d+)'"
SIDES = {"A01": (10, 20), "A02": (10, 30), "B01": (20, 20), "B02": (20, 10)}


def save(*images, **fields):
    write_dataset(replace(dataset_of(*images), **fields), Path("a.json"))


def one_each(*names):
    save(*(image_of([square(5, 5, 10)], name) for name in names))


def outline_each_picture(path):
    dataset = read_dataset(path)
    labelled = (image.labeled([Instance(square(5, 5, 10))]) for image in dataset.images)
    write_dataset(dataset.with_images(labelled), Path("a.json"))


@pytest.fixture
def plate(cli):
    """Time 10 comes before time 2, as it does in a folder."""
    Path("plate.csv").write_text("well;compound;dose\nA1;X;10\nA2;X;10\nB1;X;0,5\nB2;X;0,5\n")
    return [
        image_of([square(5, 5, side)], f"{well}_t{time}.png")
        for well, sides in SIDES.items()
        for time, side in zip((10, 2), sides[::-1], strict=True)
    ]


def test_tracks_get_time_and_fold_change(cli, plate):
    save(*plate)
    cli(f"track a.json {PATTERN} --times 0,48h -o tracks.json")
    Path("tracks.json").replace("a.json")
    rows = [row for row in table(cli) if row["well"] == "B01"]
    assert columns(rows, "time", "time_unit", "track_start") == [("48", "h", "0"), ("0", "h", "0")]
    assert rows[0]["track"] == rows[1]["track"] != "NA"


def test_a_size_filter_does_not_move_a_tracks_start_but_the_border_does(cli):
    masks = square(0, 5, 5), square(5, 5, 10), square(5, 5, 20)
    frames = (image_of([], f"A01_t{time}.png") for time in range(3))
    save(
        *(i.labeled([Instance(m, track=TrackPoint(7))]) for i, m in zip(frames, masks, strict=True))
    )
    assert columns(table(cli, PATTERN), "track", "area_fold") == [
        ("7", f) for f in ("1", "4", "16")
    ]
    assert columns(table(cli, f"{PATTERN} --min-area 200"), "area_fold") == [("16",)]
    rows = table(cli, f"{PATTERN} --exclude-border")
    assert columns(rows, "track_start", "area_fold") == [("1", "1"), ("1", "4")]


def test_replicate_wells_get_a_mean_and_spread_at_each_time(cli, plate):
    save(*plate)
    rows = table(cli, f"{PATTERN} --layout plate.csv --by compound,dose")
    assert columns(rows, "dose", "time", "wells", "summed_area_px2_mean", "area_fold_mean") == [
        ("0.5", "2", "2", "400", "1"),
        ("0.5", "10", "2", "250", "0.625"),
        ("10", "2", "2", "100", "1"),
        ("10", "10", "2", "650", "6.5"),
    ]
    assert float(rows[3]["area_fold_sd"]) == pytest.approx(np.std([4, 9], ddof=1))
    assert table(cli, f"{PATTERN} --layout plate.csv")[0]["dose"] == "10"


@pytest.mark.parametrize("fault", ["unreadable", "unexplained"])
def test_a_doubtful_well_is_left_out_of_the_mean(cli, plate, fault):
    plate[0] = {
        "unreadable": plate[0].without_labels(Status.UNREADABLE),
        "unexplained": replace(plate[0].predicted(plate[0].instances), unexplained=0.9),
    }[fault]
    save(*plate)
    row = table(cli, f"{PATTERN} --layout plate.csv --by compound,dose --skip-bad")[-1]
    names = "wells", "uncounted_wells", "area_fold", "area_fold_mean", "area_fold_sd"
    assert columns([row], *names) == [("1", "1", "NA", "9", "NA")]


def test_a_well_that_lacks_the_first_time_point_has_no_fold_change(cli, plate):
    save(*plate, image_of([square(5, 5, 9)], "C01_t10.png"))
    rows = table(cli, f"{PATTERN} --per-image")
    assert [row["area_fold"] for row in rows if row["time"] == "10"] == [
        "4",
        "9",
        "1",
        "0.25",
        "NA",
    ]


def test_sites_are_summed_and_plates_are_replicates(cli):
    files = "p1/A01_s1.png", "p1/A01_s2.png", "p2/A01_s1.png", "p2/A01_s2.png"
    names = "count", "wells", "count_mean", "count_per_image_mean"
    one_each(*files)
    assert columns(table(cli, "--by category"), *names) == [("4", "2", "2", "1")]
    one_each(*files[:3])
    assert columns(table(cli, "--by category"), *names) == [("3", "2", "NA", "1")]


@pytest.mark.parametrize(
    "name",
    ["A01_t{}.png", "day{}/A01.png", "A01_{}h.png", "A01_0{}d00h00m.png", "2025-03-0{}/A01.png"],
)
def test_time_points_are_never_summed(cli, name):
    one_each(name.format(1), name.format(2))
    assert "look like time points" in cli("measure a.json --by well", expect=1).err
    for group, counts in ("day", ["1", "1"]), ("site", ["2"]):
        pattern = name.replace("A01", "(?P<well>A01)").format(rf"(?P<{group}>\d)")
        assert [row["count"] for row in table(cli, f"--by well --pattern '{pattern}'")] == counts


@pytest.mark.parametrize(
    "name", ["A01_s{0}_w1AAAAAAAA-12{0}D-D12{0}-AAAA-AAAAAAAAAAAA.png", "x_A01f0{}d0.png"]
)
def test_sites_are_not_taken_for_time_points(cli, name):
    one_each(name.format(1), name.format(2))
    assert columns(table(cli, "--by well"), "count") == [("2",)]


def test_planes_of_one_field_are_never_summed(cli):
    one_each("A01_z00.png", "A01_z01.png")
    assert "look like planes" in cli("measure a.json --by well", expect=1).err
    assert "look like planes" in cli("measure a.json --per-image").err
    assert len(table(cli, r"--pattern '(?P<well>A01)_z(?P<z>\d+)' --by well,z")) == 2


def test_each_scene_and_time_point_of_a_file_is_a_row(cli):
    calibration = {"PhysicalSizeX": 2, "PhysicalSizeY": 2, "TimeIncrement": 600}
    with tifffile.TiffWriter("a.ome.tif") as file:
        for _ in range(2):
            file.write(np.ones((2, 32, 32), np.uint8), metadata={"axes": "TYX", **calibration})
    outline_each_picture("a.ome.tif")
    rows = table(cli, "--per-image")
    assert columns(rows, "scene", "frame", "time", "time_unit", "summed_area_um2") == [
        (scene, frame, time, "min", "400") for scene in "01" for frame, time in ["00", ("1", "10")]
    ]
    assert columns(table(cli, "--by image"), "time", "count") == [("0", "2"), ("10", "2")]
    assert "2 µm wide, from the image files" in cli("measure a.json").err
    assert "3 µm wide, from --pixel-size" in cli("measure a.json --pixel-size 3").err


def test_intensity_comes_from_another_channel(cli):
    pixels = np.zeros((32, 32, 3), np.uint8) + np.uint8([10, 20, 30])
    pixels[15:] = 0
    save(image_of([square(2, 2, 6), square(20, 20, 6)], pixels=pixels))
    assert columns(table(cli, "--intensity-channel 2"), "mean_intensity") == [("30",), ("0",)]
    assert table(cli, "--intensity-channel 2 --per-image")[0]["mean_intensity"] == "15"
    assert "has no channel 3" in cli("measure a.json --intensity-channel 3", expect=1).err


def test_a_class_with_no_members_counts_zero(cli):
    kinds = Category(1, "cystic"), Category(2, "budded")
    write_dataset(Dataset((image_of([square(5, 5, 10)], "A01.png"),), kinds), Path("a.json"))
    rows = table(cli, "--by well,category --average solidity")
    assert columns(rows, "category", "count", "summed_area_px2", "solidity") == [
        ("cystic", "1", "100", "1"),
        ("budded", "0", "0", "NA"),
    ]
    assert "must be one of" in cli("measure a.json --per-image --average x", expect=1).err


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("", "123"),
        ("--min-score 0.1", "1234"),
        ("--min-score 0.85", "1"),
        ("--min-area 101", "13"),
        ("--min-area 500 --max-area 1000 --pixel-size 2", "1"),
        ("--min-focus 0.001", "3"),
        ("--largest", "3"),
        ("--largest --max-area 300", "1"),
        ("--largest --min-area 999", ""),
    ],
)
def test_filters_choose_rows_and_change_no_number(cli, options, ids):
    pixels = np.full((64, 64), 128, np.uint8)
    pixels[40:60:4, 40:60] = 30
    masks = [square(2, 2, 12), square(8, 8, 10), square(40, 40, 20), square(30, 2, 5)]
    save(image_of(masks, pixels=pixels, scores=[0.9, 0.8, 0.7, 0.2]), threshold=0.5)
    rows = table(cli, options)
    assert "".join(row["id"] for row in rows) == ids
    assert table(cli, f"{options} --per-image")[0]["count"] == str(len(ids))
    if "score" not in options:
        every = columns(table(cli), "id", "overlapped_share", "focus")
        assert set(columns(rows, "id", "overlapped_share", "focus")) <= set(every)

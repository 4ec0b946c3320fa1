import csv
import io
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from orgatk.data.dataset import Category, Status
from orgatk.formats.datasets import write_dataset
from tests.helpers import dataset_of, image_of, save_picture, square

PATTERN = r"--pattern 'day(?P<day>\d)/(?P<well>[A-H]\d+)'"


def table(cli, options="", expect=0):
    return list(csv.DictReader(io.StringIO(cli(f"measure a.json {options}", expect=expect).out)))


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def plate(cli):
    masks = [square(0, 10, 10), square(5, 10, 10), square(30, 30, 4), square(50, 50, 3)]
    images = [
        image_of(masks, "day0/A01_s1.png", scores=[0.9, 0.8, 0.7, 0.2]),
        image_of([], "day0/A01_s2.png"),
        image_of(masks[2:3], "day6/A01_s1.png"),
        image_of([], "day6/A01_s2.png").without_labels(Status.UNREADABLE),
    ]
    dataset = replace(dataset_of(*images), threshold=0.5, categories=(Category(1, "=1+1"),))
    write_dataset(dataset, Path("a.json"))


def test_a_row_for_each_object_over_the_threshold(cli, plate):
    rows = table(cli, "--pixel-size 2", expect=3)
    assert columns(
        rows, "id", "area_um2", "centroid_x_um", "overlapped_share", "touches_border"
    ) == [
        ("1", "400", "9", "0.5", "True"),
        ("2", "400", "19", "0.5", "False"),
        ("3", "64", "63", "0", "False"),
        ("5", "64", "63", "0", "False"),
    ]
    assert set(columns(rows, "category", "mean_intensity")) == {("'=1+1", "128")}


def test_an_empty_image_counts_zero_and_an_unreadable_one_na(cli, plate):
    rows = table(cli, "--per-image --skip-bad")
    assert columns(rows, "count", "summed_area_px2", "covered_area_px2", "median_area_px2") == [
        ("3", "216", "166", "100"),
        ("0", "0", "0", "NA"),
        ("1", "16", "16", "16"),
        ("NA", "NA", "NA", "NA"),
    ]


def test_groups_come_from_the_path(cli, plate):
    rows = table(cli, f"{PATTERN} --by well,day --exclude-border --skip-bad")
    assert columns(rows, "well", "day", "images", "uncounted_images", "count") == [
        ("A01", "0", "2", "0", "2"),
        ("A01", "6", "2", "1", "NA"),
    ]
    assert "no such field" in cli("measure a.json --by day", expect=1).err
    assert "does not match" in cli("measure a.json --pattern '(?P<x>day0)'", expect=1).err


def test_focus_falls_with_blur_whatever_the_exposure(cli):
    sharp = save_picture(Path("noise.png"), (64, 64)) // 2
    pictures = sharp, sharp.astype(np.uint16) * 100, cv2.blur(sharp, (5, 5))
    images = (image_of([square(9, 9, 30)], f"{n}.png", pixels=p) for n, p in enumerate(pictures))
    write_dataset(dataset_of(*images), Path("a.json"))
    first, brighter, blurred = (float(row["focus"]) for row in table(cli))
    assert first == pytest.approx(brighter, rel=1e-3) and blurred < first / 5


def test_labels_with_no_images_still_have_shapes(cli):
    write_dataset(dataset_of(image_of([square(1, 1, 5)])), Path("a.json"))
    Path("a.png").unlink()
    assert columns(table(cli), "area_px2", "mean_intensity") == [("25", "NA")]

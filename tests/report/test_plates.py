"""Plate maps, filters and charts."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from orgatk.data.dataset import Category, Instance, Status
from orgatk.data.view import View
from orgatk.report.places import places_of
from tests.helpers import disc, image_of, square, table
from tests.report.helpers import HOSTILE, plate_maps, save, text, texts

DAYS = r"'day(?P<day>\d+)_(?P<well>[A-P]\d+)'"


def with_objects(name, count, side=5):
    return image_of([square(2 + 12 * n, 2, side) for n in range(count)], name)


@pytest.fixture
def two_days(cli):
    day0 = [with_objects("day0_A07.png", 1), with_objects("day0_B01.png", 2)]
    day6 = [with_objects("day6_A07.png", 3, side=10), with_objects("day6_B01.png", 0)]
    save([*day0, *day6, with_objects("overview.png", 0)])


@pytest.mark.parametrize(
    ("options", "titles"), [("", ["day0", "day6"]), (f"--pattern {DAYS}", ["day 0", "day 6"])]
)
def test_each_day_has_a_map_despite_a_stray_file(opened, two_days, options, titles):
    page = opened(f"a.json {options}")
    wells = [{"A07": "1", "B01": "2"}, {"A07": "3", "B01": "0"}]
    assert plate_maps(page) == dict(zip(titles, wells, strict=True))
    assert page.locator("figure").count() == 5
    page.locator("button[title^=A07]").last.click()
    assert texts(page, "figcaption") == ["day6_A07.png 3 objects"]
    page.click("#everything")
    assert page.locator("figure").count() == 5


@pytest.mark.parametrize(
    ("names", "pattern", "plates"),
    [
        ("A01_s1 A01_s2 A02_s1 A02_s2", None, 1),
        ("A01_0931 A02_0931 A03_0932 A04_0933", None, 1),
        ("A01_s1_9f3 A01_s2_c41 A02_s1_77b A02_s2_e02", None, 1),
        ("A01_before A01_after A02_before A02_after", None, 2),
        ("A01_before A01_after", None, 2),
        ("day0_A01 day6_A02", None, 2),
        ("plate1_day0_A01 plate2_day0_A01 plate1_day6_A01", None, 3),
        ("left/A01 right/A02", None, 2),
        ("A01/monday A01/friday A02/monday A02/friday", None, 2),
        ("day0_A01 day6_A01", r"(?P<well>A\d+)", 2),
        ("A01_a A01_b", r"(?P<well>A\d+)_(?P<site>.)", 1),
    ],
)
def test_names_say_which_images_share_a_map(names, pattern, plates):
    images = [image_of([], f"{name}.png") for name in names.split()]
    places = places_of(images, pattern and re.compile(pattern))
    assert all(place.well for place in places)
    assert len({place.plate for place in places}) == plates


def test_the_scenes_of_a_file_are_wells_of_one_plate():
    views = [View(scene=0, well="A1"), View(scene=1, well="A1"), View(scene=2, well="B2")]
    images = [replace(image_of([], n), view=view) for n in ("x.czi", "y.czi") for view in views]
    places = [(place.plate, place.well) for place in places_of(images, None)]
    assert places == [(plate, well) for plate in "xy" for well in [(0, 0), (0, 0), (1, 1)]]


def test_running_numbers_make_no_plate_map():
    images = [image_of([], f"W000{number}.png") for number in (1, 2)]
    places = places_of(images, re.compile(r"(?P<well>W\d+)"))
    assert [(place.well, place.fields["well"]) for place in places] == [
        (None, "W0001"),
        (None, "W0002"),
    ]


def test_a_well_is_na_where_measure_gives_na(cli, opened):
    images = [with_objects(f"A0{well}_s{site}.png", 2) for well in range(1, 5) for site in (1, 2)]
    images[2] = images[2].without_labels(Status.UNREADABLE)
    images[4] = replace(images[4].predicted([]), unexplained=0.9)
    images[6] = replace(images[6].predicted(images[6].objects), unexplained=0.9)
    save(images)
    [shown] = plate_maps(opened("a.json", expect=None)).values()
    assert shown == {"A01": "4", "A02": "NA", "A03": "NA", "A04": "4?"}
    counts = {row["well"]: row["count"] for row in table(cli, "a.json --by well --skip-bad")}
    assert {well: count.rstrip("?") for well, count in shown.items()} == counts


def test_charts_have_axes_and_follow_the_filters(opened, two_days):
    page = opened(f"a.json --pattern {DAYS}")
    page.select_option("[data-field=day]", "0")
    assert "Area in px², median 25" in texts(page, "#charts h2")
    page.select_option("[data-field=day]", "6")
    assert "Area in px², median 100" in texts(page, "#charts h2")
    assert texts(page, "[aria-label^=Area] .y-axis text") == ["0", "1", "2", "3", "objects"]
    assert text(page, "[aria-label^=Area] .bar").endswith(": 3 objects")
    page.fill("#search", "B01")
    assert texts(page, "#charts h2") == ["Objects an image, median 0"]


def test_a_bar_of_one_count_stands_on_it(opened):
    save(with_objects(f"A0{n}.png", 1) for n in (1, 2, 3))
    chart = opened("a.json").locator("[aria-label='Objects an image']")
    bar, whole = chart.locator(".bar"), chart.bounding_box()
    assert bar.text_content() == "1: 3 images" and bar.bounding_box()["width"] < whole["width"] / 4


def test_charts_compare_the_groups_of_a_layout(opened):
    save(image_of([disc(30, 30, 10 * n)], f"A0{n}.png") for n in (1, 2, 3))
    Path("plate.csv").write_text(f"well,compound\nA1,DMSO\nA2,{HOSTILE}\nA3,DMSO\n")
    page = opened("a.json --layout plate.csv")
    page.select_option("#by", "compound")
    medians = [box.partition(", quartiles")[0] for box in texts(page, "[aria-label^=Area] .box")]
    control = (disc(30, 30, 10).area + disc(30, 30, 30).area) // 2
    assert medians == [f"{HOSTILE}: median {disc(30, 30, 20).area:,}", f"DMSO: median {control:,}"]


def test_charts_compare_categories(opened):
    objects = Instance(square(2, 2, 10), 1), Instance(square(30, 30, 20), 2)
    save([image_of([]).labeled(objects)], categories=(Category(1, "cystic"), Category(2, "dense")))
    page = opened("a.json")
    page.select_option("#by", "category")
    medians = [box.partition(",")[0] for box in texts(page, "[aria-label^=Area] .box")]
    assert medians == ["cystic: median 100", "dense: median 400"]

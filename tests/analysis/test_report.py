"""The report, in a real browser."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from orgatk.analysis.review import COLOURS
from orgatk.data.dataset import Category, Instance
from orgatk.formats.datasets import write_dataset
from orgatk.sources.images import ImageFile
from tests.helpers import dataset_of, disc, image_of

HOSTILE = "<img src=x onerror=alert(1)><!--<script>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(cli, browser):
    """Makes a report and opens it. It must fetch nothing, and raise nothing."""
    page, problems = browser.new_page(), []
    for event in "pageerror", "dialog":
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))

    def report(arguments):
        cli(f"report {arguments} -o report.html")
        page.goto(Path("report.html").absolute().as_uri())
        return page

    yield report
    page.close()
    assert not problems


@pytest.fixture
def found(cli):
    masks = [disc(20, 20, 9), disc(45, 45, 8)]
    images = [image_of(masks, f"day0/B{n:02d}.png", scores=[0.99, 0.99]) for n in range(1, 13)]
    images += [image_of(masks, f"day6/C{n:02d}.png", scores=[0.99, 0.99]) for n in range(1, 13)]
    images.append(image_of(masks, f"day6/D03 {HOSTILE}.png", scores=[0.6, 0.55]))
    categories = (Category(1, f"</script>{HOSTILE}"),)
    write_dataset(
        replace(dataset_of(*images), categories=categories, threshold=0.5), Path("a.json")
    )
    true = image_of([masks[0], disc(50, 10, 5)], "day0/B02.png")
    write_dataset(dataset_of(true), Path("truth.json"))


def test_the_least_certain_image_is_first_and_names_stay_text(opened, found):
    page = opened("a.json")
    assert page.locator("figcaption").first.inner_text().startswith(f"day6/D03 {HOSTILE}.png")
    page.locator("path[data-id='49']").hover()
    tip = page.locator("#tip").inner_text()
    assert f"</script>{HOSTILE} 49" in tip and f"area_px2: {disc(20, 20, 9).area}" in tip


def test_pages_and_plate_maps_choose_the_images(opened, found):
    page = opened("a.json")
    assert page.locator("figure").count() == 24 and page.locator(".plate").count() == 2
    page.click("#next")
    assert page.locator("figure").count() == 1
    page.click("button[title^=C07]")
    assert page.locator("figcaption").all_inner_texts() == ["day6/C07.png 2 objects"]


def test_the_truth_marks_misses_and_false_finds(opened, found):
    page = opened("a.json --truth truth.json")
    page.select_option("#order", "Most errors first")
    assert page.locator("figcaption").first.inner_text().endswith("2 objects, 1 false, 1 missed")
    assert page.locator("path.false").get_attribute("data-id") == "4"


def test_what_unmix_changed_is_marked(cli, opened):
    children = (Instance(disc(x, 30, 9), score=0.9, parent=77) for x in (20, 45))
    write_dataset(dataset_of(image_of([]).labeled(children)), Path("a.json"))
    page = opened("a.json")
    page.locator("path.unmixed").first.hover()
    assert "Split from 77" in page.locator("#tip").inner_text()


@pytest.mark.parametrize("name", ["contours.h5", "synth.h5"])
def test_contours_are_shown_beside_their_images(opened, project, name):
    assert opened(project / name).locator("figure").first.locator("image").count() == 2


def test_a_folder_gets_plain_overlays(cli, found):
    cli("report a.json --truth truth.json -o pictures/")
    picture = ImageFile(Path("pictures/day0/B02_outlines.png")).read().astype(int)
    for verdict, (row, column) in {
        "found": (20, 11),
        "false": (45, 37),
        "missed": (10, 45),
    }.items():
        nearest = min(COLOURS, key=lambda name: abs(picture[row, column] - COLOURS[name]).sum())
        assert nearest == verdict


def test_an_image_left_unexplained_comes_first_and_says_so(opened):
    unsure = image_of([disc(20, 20, 9)], "A01.png", scores=[0.5])
    write_dataset(
        dataset_of(unsure, replace(image_of([], "A02.png"), unexplained=0.9)), Path("a.json")
    )
    page = opened("a.json")
    caption = page.locator("figcaption").first.inner_text()
    assert caption.startswith("A02.png") and "90% of what stands out has no outline" in caption
    assert page.locator(".plate button").all_inner_texts() == ["1", "0?"]

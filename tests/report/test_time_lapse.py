"""The time slider, growth curves and the wells' curves."""

import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from orgatk.data.dataset import Instance, Status
from orgatk.data.provenance import Provenance
from orgatk.data.tracks import Moment, TrackPoint
from orgatk.formats.datasets import write_dataset
from orgatk.sources import folder
from tests.helpers import image_of, square
from tests.report.helpers import plate_maps, save, text, texts

PATTERN = r"(?P<well>[A-P]\d+)_t(?P<time>\d+)"


def drawn_folds(page):
    curves = (title.splitlines() for title in page.locator("[data-well]").all_text_contents())
    return {well: [line.split()[2] for line in lines] for well, *lines in curves}


def folds_of_response():
    folds = defaultdict(list)
    for row in csv.DictReader(Path("response/timecourse.csv").read_text().splitlines()):
        folds[row["well"]].append("NA" if row["fold"] == "NA" else f"{float(row['fold']):.3f}")
    return folds


def frame(well, step, finds):
    image = image_of([], f"{well}_t{step}.png").predicted(finds)
    return replace(image, moment=Moment(well, 24.0 * step))


@pytest.fixture
def tracked(cli):
    """In A01, track 1 is mended at 24 h and merges at 72 h, and track 2 is lost at 48 h."""
    images = []
    for step in range(4):
        point = TrackPoint(1, mended=step == 1, events=("merge",) * (step == 3))
        first = Instance(square(2, 2, 10 + 2 * step), score=0.2 if step == 1 else 0.9, track=point)
        second = Instance(square(40, 40, 10), score=0.6, track=TrackPoint(2))
        third = Instance(square(9, 9, 20 - step), score=0.9, track=TrackPoint(3))
        images += [frame("A01", step, [second, first][step == 2 :]), frame("A02", step, [third])]
    images[5] = images[5].without_labels(Status.UNLABELED)
    save(images, threshold=0.5, provenance=Provenance(pattern=PATTERN, time_unit="h"))


def test_the_slider_chooses_the_images_and_the_map(opened, tracked):
    page = opened("a.json")
    assert list(plate_maps(page)) == ["0 h", "24 h", "48 h", "72 h"]
    page.fill("#time", "2")
    assert plate_maps(page) == {"48 h": {"A01": "1", "A02": "NA"}}
    assert page.locator("figure").count() == 2 and text(page, "#time-value") == "48 h"
    page.click("#all-times")
    assert page.locator("figure").count() == 8


def test_a_track_keeps_its_colour_and_stays_selected_across_a_gap(opened, tracked):
    page = opened("a.json")
    page.locator("path[data-id='1']").click()
    colours = []
    for step in range(4):
        page.fill("#time", str(step))
        assert text(page, "#image-caption").startswith(f"A01_t{step}.png")
        assert text(page, "#growth h2") == "Growth of T2"
        paths = page.locator("#stage path[data-id]").all()
        colours.append({path.get_attribute("stroke") for path in paths})
    assert len(colours[0]) == 2 and colours[0] == colours[1] == colours[3] > colours[2]
    assert text(page, "#selection h2").endswith("track T2")
    assert page.locator("#growth .selected .gap").count() == 1
    page.keyboard.press(",")
    assert text(page, "#time-value") == "48 h"


def test_a_growth_curve_marks_mended_finds_and_events(opened, tracked):
    page = opened("a.json")
    page.fill("#search", "track 1")
    page.press("#search", "Enter")
    areas = [point.split(" px²")[0] for point in texts(page, "#growth circle")]
    assert areas == ["0 h: 100", "24 h: 144", "48 h: 196", "72 h: 256"]
    assert texts(page, "#growth .event") == ["merge"]
    page.click("#growth circle.mended")
    assert "Mended" in text(page, "#selection") and page.is_visible("#stage path.mended")


def test_a_wells_organoids_have_their_curves_beside_the_wells(opened, tracked):
    page = opened("a.json")
    assert text(page, "#chosen-growth h2") == "Growth of 3 tracks"
    page.select_option("[data-field=well]", "A02")
    assert text(page, "#chosen-growth h2") == "Growth of 1 track"
    page.locator("#chosen-growth .curve").first.dispatch_event("click")
    assert text(page, "#selection h2").endswith("track T3")


@pytest.mark.parametrize("threshold", [0.5, 0.7])
def test_the_wells_curves_are_those_of_response(cli, opened, tracked, threshold):
    page = opened("a.json")
    page.fill("#threshold", str(threshold))
    cli(f"response a.json --min-score {threshold} --organoids all -o response")
    assert drawn_folds(page) == folds_of_response()
    assert drawn_folds(page)["A02"][1:3] == ["0.902", "NA"]


def test_a_simulated_plate_is_tracked_and_each_well_has_the_curve_of_response(cli, opened):
    cli("simulate -o plate --frames 3 --count 8 --ec50 0.5 --size 128")
    cli("track plate/all.json --interval 24h -o tracks.json --force")
    cli("response tracks.json --organoids all -o response")
    page = opened("tracks.json --layout plate/layout.csv")
    assert list(plate_maps(page)) == ["0 h", "24 h", "48 h"]
    assert len(drawn_folds(page)) == 8 and drawn_folds(page) == folds_of_response()
    page.locator("main .pictures").first.click()
    assert page.locator("#growth [data-track]").count() > 0


def test_finds_get_a_slider_from_a_pattern_despite_a_stray_file(opened):
    names = "A01_t0", "A01_t1", "A02_t0", "A02_t1", "overview"
    save(image_of([square(2, 2, 10)], f"{name}.png") for name in names)
    page = opened(f"a.json --pattern '{PATTERN}' --interval 10min")
    assert list(plate_maps(page)) == ["0 min", "10 min"]
    assert page.locator("#curves .curve").count() == 2


def test_two_images_of_one_well_and_time_are_named_and_still_shown(cli):
    save(image_of([], f"{name}.png") for name in ("A01_t0", "A01_t0 copy", "A01_t1"))
    message = cli(f"report a.json --pattern '{PATTERN}'").err
    assert "no time slider" in message and "A01_t0 copy.png" in message
    assert Path("a.html").exists()


def test_each_time_point_of_a_file_is_an_image_of_its_own(cli, opened):
    frames = np.stack([np.full((32, 32), level, np.uint8) for level in (50, 100, 150)])
    tifffile.imwrite("movie.tif", frames, imagej=True, metadata={"axes": "TYX"})
    movie = folder.read([Path("movie.tif")])
    outlined = (image.labeled([Instance(square(2, 2, 5))]) for image in movie.images)
    write_dataset(movie.with_images(outlined), Path("a.json"))
    page = opened("a.json")
    assert texts(page, "figcaption") == [f"movie.tif, time {n} 1 object" for n in range(3)]
    assert len({each.get_attribute("href") for each in page.locator("main image").all()}) == 3
    assert page.get_attribute("#time", "max") == "2"
    cli("report a.json -o pictures")
    assert len(list(Path("pictures").glob("*.png"))) == 3

"""The threshold control, and the truth at each threshold."""

import json

import numpy as np
import pytest

from orgatk.data.dataset import Instance
from orgatk.data.provenance import Provenance
from orgatk.data.tracks import TrackPoint
from tests.helpers import disc, image_of, table
from tests.report.helpers import plate_maps, save, text, texts


@pytest.fixture
def scored(cli):
    """Five finds, of which the one that scores 0.2 was mended."""
    finds = [Instance(disc(8 + 12 * n, 9, 5), score=s) for n, s in enumerate([0.9, 0.57, 0.3, 0.1])]
    finds.append(Instance(disc(30, 40, 9), score=0.2, track=TrackPoint(1, mended=True)))
    image = image_of([], "A01.png").predicted(finds)
    save([image], threshold=0.475, provenance=Provenance(min_score=0.05))


def test_the_control_counts_as_measure_does(cli, opened, scored):
    page = opened("a.json")
    assert text(page, "#totals") == "1 image, 3 objects, 1 mended"
    for threshold, count in (0.05, 5), (0.3, 4), (0.47, 3), (0.48, 2), (0.57, 2), (0.58, 1):
        page.fill("#threshold", str(threshold))
        assert len(table(cli, f"a.json --min-score {threshold}")) == count
        assert text(page, "#totals").startswith(f"1 image, {count} object")
        assert page.locator("path[data-id]").count() == count
        assert plate_maps(page) == {"": {"A01": str(count)}}
    page.click("#threshold-reset")
    assert text(page, "#threshold-value") == "0.475"


def test_finds_under_the_threshold_can_be_seen_without_counting(opened, scored):
    page = opened("a.json")
    page.check("#under")
    assert text(page, "#totals") == "1 image, 3 objects, 1 mended, 2 under the threshold"
    page.locator("path.under[data-id='3']").hover()
    assert "Under the threshold score: 0.3 area_px2: 81" in text(page, "#tip")


def test_min_score_is_where_the_control_starts(cli, opened, scored):
    page = opened("a.json --min-score 0.8")
    assert text(page, "#totals") == "1 image, 1 object"
    page.fill("#threshold", "0.1")
    assert text(page, "#totals").startswith("1 image, 5 objects")
    assert "under 0.05" in cli("report a.json --min-score 0.01", expect=1).err


def test_a_file_with_no_low_scores_says_how_to_get_them(opened, scored):
    assert opened("a.json").is_hidden("#no-low-scores")
    image = image_of([disc(20, 20, 9)], scores=[0.6])
    save([image], "b.json", threshold=0.45, provenance=Provenance(min_score=0.45))
    page = opened("b.json")
    assert page.is_visible("#no-low-scores") and page.is_disabled("#under")
    page.fill("#threshold", "0.7")
    page.check("#under")
    assert page.locator("path.under").count() == 1


def test_labels_have_no_threshold(opened):
    save([image_of([disc(20, 20, 9)])])
    assert opened("a.json").is_hidden("#threshold")


def test_the_truth_marks_errors_and_the_other_images_are_not_judged(opened, found):
    page = opened("a.json --truth truth.json")
    page.select_option("#order", "Most errors first")
    judged, *others = texts(page, "figcaption")
    assert judged == "day0/B02.png 2 objects, 1 false, 1 missed"
    assert page.get_attribute("path.false", "data-id") == "4"
    assert all(caption.endswith("not judged") for caption in others)
    assert page.locator("path.found").count() == 1
    assert text(page, "#totals").startswith("25 images (24 not judged)")


@pytest.mark.parametrize(("find", "true"), [(8, 20), (20, 8)])
def test_a_miss_does_not_hide_the_find_beneath_it(opened, find, true):
    save([image_of([disc(30, 30, find)], scores=[0.9])])
    save([image_of([disc(30, 30, true)])], "truth.json")
    page = opened("a.json --truth truth.json")
    page.locator("path.false").hover()
    tip = text(page, "#tip")
    assert tip.startswith("organoid 1 False find") and tip.endswith("object 1 of the truth")


def test_errors_at_every_threshold_give_the_f1_of_eval(cli, opened):
    rng = np.random.default_rng(0)
    places = rng.integers(15, 110, (12, 2))
    truth = image_of([disc(x, y, 10) for x, y in places], size=(128, 128))
    near = np.repeat(places, 2, 0) + rng.integers(-5, 6, (24, 2))
    finds = [Instance(disc(x, y, 10), score=round(rng.random(), 3)) for x, y in near]
    save([truth], "truth.json")
    save([truth.predicted(finds)], threshold=0.5)
    page = opened("a.json --truth truth.json")
    for threshold in 0.1, 0.35, 0.5, 0.8:
        page.fill("#threshold", str(threshold))
        hits, false, missed = (
            page.locator(f"path.{verdict}").count() for verdict in ("found", "false", "missed")
        )
        save([truth.predicted(finds)], f"{threshold}.json", threshold=threshold)
        scores = json.loads(cli(f"eval truth.json {threshold}.json --json").out)
        assert 200 * hits / (2 * hits + false + missed) == pytest.approx(scores["f1"], abs=0.06)

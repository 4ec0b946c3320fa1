import csv
from pathlib import Path

import pytest

from orgatk.formats.datasets import write_dataset
from orgatk.pipeline.evaluation import evaluate
from tests.helpers import dataset_of, image_of, square


def plate(*counts):
    rows = ([square(6 * n, 0, 5) for n in range(count)] for count in counts)
    return dataset_of(*(image_of(row, f"{n}.png") for n, row in enumerate(rows)))


def test_errors_that_cancel_in_the_mean_still_show():
    scores = evaluate(plate(2, 6, 6, 6), plate(4, 4, 6, 6)).scores
    assert scores["count_difference"] == scores["count_bias"] == 0
    assert scores["abs_count_difference"] == 1
    assert scores["sparse_count_bias"] == 100
    assert "finds_in_empty" not in scores


def test_images_that_tie_for_sparsest_all_count():
    for found in (3, 2, 6, 6), (2, 3, 6, 6):
        assert evaluate(plate(2, 2, 6, 6), plate(*found)).scores["sparse_count_bias"] == 25


def test_empty_wells_have_a_figure_of_their_own():
    scores = evaluate(plate(0, 0, 2, 4, 4, 4), plate(3, 0, 1, 4, 4, 4)).scores
    assert (scores["finds_in_empty"], scores["sparse_count_bias"]) == (1.5, -50)
    assert "sparse_count_bias" not in evaluate(plate(0, 2), plate(0, 2)).scores


def test_areas_and_recall_by_size():
    truth = [square(0, 0, 4), square(10, 10, 10), square(30, 30, 20)]
    found = [square(10, 10, 11), square(30, 30, 22)]
    scores = evaluate(dataset_of(image_of(truth)), dataset_of(image_of(found))).scores
    assert scores["area_bias"] == pytest.approx(100 * (605 / 516 - 1), abs=0.01)
    assert scores["object_area_bias"] == 21
    assert [scores[f"recall_{size}"] for size in ("small", "medium", "large")] == [0, 100, 100]
    assert 4.5 < scores["small_under_px"] < 11.3 < scores["large_over_px"] < 22.6


def test_the_tables_fit_a_terminal_and_each_image_gets_a_row(cli):
    found = Path("a folder with a long name" * 3, "student-found.json")
    write_dataset(plate(0, 0, 2, 4, 4, 4), Path("truth.json"))
    write_dataset(plate(3, 0, 1, 4, 4, 4), found)
    printed = cli(f"eval truth.json '{found}' --per-image images.csv").out
    assert "-50.0" in printed and max(map(len, printed.splitlines())) <= 100

    rows = list(csv.DictReader(Path("images.csv").read_text().splitlines()))
    assert [
        [row[key] for key in ("image", "true", "found", "false", "missed", "found_area_px", "f1")]
        for row in rows[:3]
    ] == [
        ["0.png", "0", "3", "3", "0", "75", "0"],
        ["1.png", "0", "0", "0", "0", "0", "NA"],
        ["2.png", "2", "1", "0", "1", "25", "66.67"],
    ]

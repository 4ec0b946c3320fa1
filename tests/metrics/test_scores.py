from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from orgatk.data.dataset import Category, Dataset, Instance, Status
from orgatk.errors import OrgatkError
from orgatk.formats import coco
from orgatk.metrics.matching import Comparison
from orgatk.metrics.segmentation import best_threshold
from orgatk.pipeline.evaluation import evaluate
from tests.helpers import coco_document, dataset_of, disc, image_of, save_json, square

SHARES = "map", "ap50", "ap75", "f1", "dice", "aji", "severe_recall", "ap_dsb", "sbd"


def scores(true_masks, masks, confidences=None, size=(64, 64), **options):
    found = image_of(masks, size=size, scores=confidences)
    return evaluate(
        dataset_of(image_of(true_masks, size=size)), dataset_of(found), **options
    ).scores


def test_300_perfect_masks_score_100():
    masks = [square(4 * (n % 20), 8 * (n // 20), 6) for n in range(300)]
    result = scores(masks, masks, size=(128, 128))
    assert {result[key] for key in SHARES} == {100}
    assert result["abs_count_difference"] == result["count_bias"] == result["area_bias"] == 0


def test_no_predictions_score_0():
    result = scores([square(0, 0, 6), square(1, 1, 6)], [])
    assert {result[key] for key in SHARES} == {0}
    assert (result["count_difference"], result["abs_count_difference"]) == (-2, 2)
    assert result["count_bias"] == result["area_bias"] == -100


def test_each_score_on_a_case_worked_by_hand():
    truths = [square(0, 0, 10), square(5, 0, 10), square(40, 40, 10)]
    found = [square(0, 0, 10), square(42, 40, 10), square(20, 20, 5), square(5, 0, 10)]
    result = scores(truths, found, [0.9, 0.8, 0.7, 0.1])
    assert result["f1"] == pytest.approx(100 * 4 / 6, abs=0.01)
    assert result["dice"] == pytest.approx(100 * (1 + 0.8) / 4)
    assert result["aji"] == pytest.approx(100 * 180 / (100 + 120 + 100 + 25), abs=0.01)
    assert result["severe_recall"] == 50
    assert scores(truths, found, [0.9, 0.8, 0.7, 0.1], severe=True)["map"] == 100


def test_map_agrees_with_pycocotools_with_categories_crowds_and_ties():
    rng = np.random.default_rng(0)
    truths, predictions = [], []
    for index in range(12):
        circles, kinds = (
            rng.integers((12, 12, 4), (50, 50, 11), (6, 3)),
            rng.choice([1, 4], 6).tolist(),
        )
        true = [Instance(disc(*circle), kind) for circle, kind in zip(circles, kinds, strict=True)]
        true.append(Instance(square(0, 0, 30), 1, ignored=True))
        found = [
            Instance(disc(*circles[n] + rng.integers(-1, 2, 3)), kinds[n], round(rng.random(), 1))
            for n in rng.integers(6, size=9)
        ]
        truths.append(image_of([], f"{index}.png").labeled(true))
        predictions.append(image_of([], f"{index}.png").labeled(found))
    categories = Category(1, "cyst"), Category(4, "solid")
    both = [Dataset(tuple(images), categories) for images in (truths, predictions)]

    indexes = [COCO(), COCO()]
    for index, dataset in zip(indexes, both, strict=True):
        index.dataset = coco.build(dataset, Path(), None)
        index.createIndex()
    reference = COCOeval(*indexes, "segm")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    ours = evaluate(*both).scores
    assert [ours[key] for key in ("map", "ap50", "ap75")] == pytest.approx(
        100 * reference.stats[:3], abs=0.01
    )


def test_a_results_list_pairs_by_ids_that_start_at_0(cli, tmp_path):
    document = coco_document()
    save_json(tmp_path / "truth.json", document)
    save_json(tmp_path / "results.json", [document["annotations"][0] | {"score": 0.9}])
    assert '"map": 100.0' in cli("eval truth.json results.json --json").out
    assert '"f1": 0.0' in cli("eval truth.json results.json --json --min-score 0.95").out


def test_images_pair_by_path_and_then_by_a_unique_base_name():
    one, other = [square(0, 0, 9)], [square(30, 30, 9)]
    truth = dataset_of(
        image_of(one, "d0/A.png"), image_of(other, "d6/A.png"), image_of(one, "x/B.png")
    )
    found = dataset_of(
        image_of(one, "B.png"), image_of(other, "d6/A.png"), image_of(one, "d0/A.png")
    )
    assert evaluate(truth, found).scores["map"] == 100
    with pytest.raises(OrgatkError, match="Cannot tell"):
        evaluate(truth, dataset_of(image_of(one, "A.png")))


def test_an_unreadable_image_is_left_out_rather_than_missed():
    images = [image_of([square(0, 0, 9)], name) for name in ("a.png", "b.png")]
    found = dataset_of(images[0], images[1].without_labels(Status.UNREADABLE))
    assert evaluate(dataset_of(*images), found).scores["f1"] == 100


def test_the_recorded_threshold_is_the_default():
    truth = dataset_of(image_of([square(0, 0, 9)]))
    found = dataset_of(image_of([square(0, 0, 9)], scores=[0.4]))
    assert evaluate(truth, found).scores["f1"] == 0
    assert evaluate(truth, replace(found, threshold=0.3)).scores["f1"] == 100


def test_the_best_threshold_lies_midway_between_right_and_wrong():
    found = image_of([square(0, 0, 9), square(30, 30, 9)], scores=[0.8, 0.4])
    threshold = best_threshold(Comparison.of([(image_of([square(0, 0, 9)]), found)]))
    assert threshold == pytest.approx(0.6, abs=0.02)

"""What must hold for any masks at all."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.formats.tools.exporting import export
from orgatk.formats.tools.recognise import read_any
from orgatk.geometry.cover import covered_area, overlapped_shares
from orgatk.geometry.overlap import shared_areas
from orgatk.metrics.matching import Comparison
from orgatk.pipeline.evaluation import evaluate
from orgatk.resuming.packing import packed, unpacked
from tests.helpers import as_runs, dataset_of, dense, image_of, same_masks
from tests.strategies import HEIGHT, WIDTH, mask_lists


def dataset_with(shapes):
    return dataset_of(image_of(shapes, size=(HEIGHT, WIDTH))).numbered()


def exported_and_read(dataset, kind):
    with tempfile.TemporaryDirectory() as folder:
        export(dataset, kind, Path(folder))
        return read_any(Path(folder))[0]


@pytest.mark.parametrize("kind", ["isat", "labelme", "imagej", "geojson", "yolo"])
@given(mask_lists)
def test_masks_survive_an_export_pixel_for_pixel(kind, shapes):
    dataset = dataset_with(shapes)
    back = exported_and_read(dataset, kind).numbered()
    assert same_masks(back.objects, dataset.objects)
    assert [i.id for i in back.objects] == [i.id for i in dataset.objects]


@given(mask_lists)
def test_a_label_image_loses_only_what_is_hidden(shapes):
    back = exported_and_read(dataset_with(shapes), "labels")
    assert sum(instance.mask.area for instance in back.objects) == covered_area(as_runs(shapes))
    assert all(i.mask.shared_area(shapes[i.id - 1]) == i.mask.area for i in back.objects)


@pytest.mark.parametrize("suffix", [".json", ".h5"])
@given(mask_lists)
def test_masks_and_pixels_survive_our_own_files(suffix, shapes):
    dataset = dataset_with(shapes)
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(dataset, path := Path(folder, f"set{suffix}"))
        back = read_dataset(path)
        assert same_masks(back.objects, dataset.objects)
        assert (back.images[0].read() == dataset.images[0].read()).all()
    assert same_masks(unpacked(packed(dataset.objects)), dataset.objects)


@given(mask_lists)
def test_overlaps_are_those_of_whole_images(shapes):
    layers = np.array([dense(mask, HEIGHT, WIDTH) for mask in shapes])
    assert covered_area(as_runs(shapes)) == layers.any(0).sum()
    expected = (layers & (layers.sum(0) > 1)).sum((1, 2)) / layers.sum((1, 2))
    assert overlapped_shares(as_runs(shapes)) == pytest.approx(expected)


@given(mask_lists, mask_lists)
def test_scores_are_perfect_for_the_truth_and_bounded_for_all_else(true, other):
    truth = dataset_with(true)
    perfect, scores = evaluate(truth, truth).scores, evaluate(truth, dataset_with(other)).scores
    for name in "map", "f1", "dice", "aji", "ap_dsb", "sbd":
        assert perfect[name] == 100 and 0 <= scores[name] <= 100
    assert scores["count_difference"] == len(other) - len(true)
    assert scores["ap_dsb95"] <= scores["ap_dsb"] <= scores["ap_dsb50"] <= scores["f1"]


@given(mask_lists, mask_lists)
def test_comparing_by_runs_agrees_with_comparing_pixels(true, found):
    comparison = Comparison.of([(image_of(true), image_of(found))] * 2)
    links, shared = comparison.links, np.zeros((2 * len(found), 2 * len(true)))
    shared[links.rows, links.columns] = links.shared
    assert (shared == np.kron(np.eye(2), shared_areas(found, true))).all()
    assert comparison.severe.tolist() == 2 * (overlapped_shares(as_runs(true)) > 1 / 3).tolist()

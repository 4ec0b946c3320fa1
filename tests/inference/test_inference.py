import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from orgatk.choices import MOST_TRANSFORMS
from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset
from orgatk.geometry.overlap import ious
from orgatk.geometry.warp import scaling, warp_mask
from orgatk.inference import tiling
from orgatk.inference.nms import nested_doubted, voted
from orgatk.inference.predict import predict_dataset, predict_images
from orgatk.inference.tta import TRANSFORMS
from orgatk.inference.unmix import unmix_dataset
from orgatk.pipeline.evaluation import evaluate
from orgatk.simulation.scene import Scene
from orgatk.simulation.well import draw_field
from orgatk.sources.images import ImageFile, encode_png
from orgatk.training.label_check import warn_of_missing_labels
from tests.helpers import dataset_of, dense, image_of, same_masks, square


def test_the_teacher_finds_unseen_organoids(project, teacher):
    truth = read_dataset(project / "test.json")
    scores = evaluate(truth, predict_dataset(truth, teacher, 0.05)).scores
    assert scores["ap50"] > 85 and scores["map"] > 60


def test_a_higher_min_score_only_cuts_the_same_result(project, teacher):
    images = read_dataset(project / "test.json")
    with_tail = predict_dataset(images, teacher, 0.05)
    assert len(with_tail.objects) > len(with_tail.confident().objects)
    assert same_masks(with_tail.confident().objects, predict_dataset(images, teacher).objects)


def test_tiled_equals_untiled(teacher, monkeypatch):
    monkeypatch.setattr("orgatk.models.device.has_bf16", lambda _: False)
    field = dataset_of(image_of([], pixels=draw_field(Scene(512, 25), np.random.default_rng(0))[0]))
    whole = predict_dataset(field, teacher, 0.3).objects
    monkeypatch.setattr(tiling, "TILE", 448)
    monkeypatch.setattr(tiling, "MARGINS", (96, 96))
    assert len(tiling.tiles_of(field.images[0], teacher.card.preprocessing)[0]) > 4
    tiled = predict_dataset(field, teacher, 0.3).objects
    for these, those in (whole, tiled), (tiled, whole):
        sure = [i for i in these if i.score > 0.5]
        iou = ious([i.mask for i in sure], [i.mask for i in those])
        assert len(sure) > 15 and iou.max(1).min() > 0.95
        twins = [those[index].score for index in iou.argmax(1)]
        assert twins == pytest.approx([i.score for i in sure], abs=0.05)


def test_another_magnification_needs_only_its_diameter(cli, project, teacher):
    image = read_dataset(project / "test.json").images[0]
    Path("a.png").write_bytes(encode_png(cv2.resize(image.read(), None, fx=5, fy=5)))
    diameter = 5 * teacher.card.preprocessing.diameter
    cli(f"predict a.png --model {project}/teacher.safetensors --diameter {diameter} -o a.json")
    masks = [warp_mask(i.mask, scaling(5, 5), 800, 800) for i in image.objects]
    truth = dataset_of(image_of(masks, pixels=ImageFile(Path("a.png")).read()))
    assert evaluate(truth, read_dataset(Path("a.json"))).scores["f1"] > 80


def test_a_partly_labelled_image_is_named(project, teacher, log):
    *whole, last = sorted(read_dataset(project / "test.json").images, key=lambda i: len(i.objects))
    covered = (replace(i, ignored=n > 0) for n, i in enumerate(last.instances))
    warn_of_missing_labels(teacher, [*whole, last.labeled(covered)])
    assert not log.text
    warn_of_missing_labels(teacher, [*whole, last.labeled(last.instances[:1])])
    assert f"{last.name} seems only partly labelled" in log.text


@pytest.mark.parametrize("pose", TRANSFORMS)
def test_a_pose_moves_masks_as_it_moves_pixels(pose):
    mask = Mask.union([square(3, 5, 9), square(10, 12, 4)])
    turned, matrix = pose.turned(dense(mask, 20, 30), np.eye(3))
    assert np.array_equal(dense(warp_mask(mask, matrix, *turned.shape), *turned.shape), turned)


def test_the_poses_are_the_eight_turns_and_mirrorings():
    pixels = np.arange(4).reshape(2, 2)
    assert (
        len({pose.turned(pixels, np.eye(3))[0].tobytes() for pose in TRANSFORMS}) == MOST_TRANSFORMS
    )


def test_poses_outvote_an_odd_outline_and_a_lone_find():
    right, odd, lone = square(10, 10, 20), square(12, 10, 20), square(50, 50, 8)
    finds = [(odd, 0.9), (right, 0.6), (right, 0.6), (lone, 0.9)]
    first, second = voted([Instance(mask, score=score) for mask, score in finds], 3)
    assert (first.mask.box, first.score, second.score) == (right.box, 0.7, 0.3)


def test_only_a_find_inside_a_surer_one_of_its_category_is_doubted():
    host, inner, surer = square(0, 0, 40), square(5, 5, 10), square(25, 25, 10)
    astride, nucleus = square(35, 0, 10), square(5, 25, 10)
    finds = [
        (surer, 1, 0.95),
        (host, 1, 0.9),
        (inner, 1, 0.8),
        (astride, 1, 0.7),
        (nucleus, 2, 0.6),
    ]
    doubted = nested_doubted([Instance(*find) for find in finds], 2)
    assert [i.score for i in doubted] == [0.95, 0.9, 0.7, 0.64, 0.6] and doubted[3].mask is inner


def test_test_time_augmentation_finds_the_same_objects(cli):
    cli("simulate -o . -n 4 --size 160 --objects 5")
    cli("predict images -o one.json")
    cli("predict images --poses 3 --min-score 0.05 -o three.json")
    assert json.loads(cli("eval one.json three.json --json").out)["ap50"] > 90
    one, three = (read_dataset(Path(name)).confident() for name in ("one.json", "three.json"))
    assert not same_masks(one.objects, three.objects)


def test_depth_and_colour_of_the_file_do_not_matter(project, teacher):
    grey = read_dataset(project / "test.json").images[0].read()
    forms = grey, grey.astype(np.uint16) * 16, np.dstack([grey] * 3)
    first, *others = predict_images([image_of([], pixels=form) for form in forms], teacher, 0.5)
    for other in others:
        iou = ious([i.mask for i in first.objects], [i.mask for i in other.objects])
        assert iou.size and iou.shape[0] == iou.shape[1] and iou.max(1).min() > 0.97


@pytest.mark.parametrize("size", [(1, 1), (100, 37)])
@pytest.mark.parametrize("level", [0, 128])
def test_a_blank_field_holds_nothing(teacher, size, level):
    blank = dataset_of(image_of([], pixels=np.full(size, level, np.uint8)))
    assert not predict_dataset(blank, teacher).objects


@pytest.fixture(scope="module")
def pairs():
    fields = (
        draw_field(Scene(128, 2, overlap=1), np.random.default_rng([9, n])) for n in range(150)
    )
    return [
        image_of([], f"{index}.png", pixels=pixels).labeled(truth)
        for index, (pixels, truth) in enumerate(fields)
        if len(truth) == 2 and truth[0].mask.iou(truth[1].mask) > 0.05
    ]


def test_unmixing_splits_merged_pairs_and_names_the_parent(pairs, teacher):
    merged = [
        image.labeled([Instance(Mask.union([i.mask for i in image.instances]), id=number)])
        for number, image in enumerate(pairs, 1)
    ]
    unmixed, tally = unmix_dataset(dataset_of(*merged), teacher)
    both_found = [
        ious([i.mask for i in truth.objects], [i.mask for i in image.objects]).max(1).min() > 0.75
        for truth, image in zip(pairs, unmixed.images, strict=True)
    ]
    assert np.mean(both_found) > 0.6
    children = [
        (n, i) for n, image in enumerate(unmixed.images, 1) for i in image.objects if i.parent
    ]
    assert all(child.parent == number and child.id > len(pairs) for number, child in children)
    assert (tally.judged, tally.added) == (len(pairs), len(children))
    assert len(unmixed.objects) == tally.judged - tally.split + tally.added


def test_unmixing_leaves_right_masks_alone(pairs, teacher):
    unmixed, _ = unmix_dataset(dataset_of(*pairs), teacher)
    assert evaluate(dataset_of(*pairs), replace(unmixed, threshold=0)).scores["f1"] > 95

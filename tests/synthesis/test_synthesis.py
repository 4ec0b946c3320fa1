import cv2
import numpy as np
import pytest

from orgatk.choices import STRATEGIES
from orgatk.data.appearance import Appearance, Sketching
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset
from orgatk.inference.predict import predict_dataset
from orgatk.pipeline.evaluation import evaluate
from orgatk.simulation.scene import Scene
from orgatk.simulation.well import draw_field
from orgatk.synthesis.appearance import class_of, class_thresholds, measured
from orgatk.synthesis.augment import augment_dataset
from orgatk.synthesis.painter import load_painter, synthesize
from orgatk.synthesis.sketch import contour_set, sketch
from orgatk.training.gan import train_gan
from orgatk.training.options import TrainingOptions
from orgatk.training.schedule import Limit
from tests.helpers import dataset_of, dense, disc, image_of, same_masks, square


def test_the_four_classes_follow_transparency_and_focus():
    masks = [disc(20 + 40 * n, 20, 12) for n in range(4)]
    checks = np.indices((40, 160)).sum(0) // 3 % 2 * 60.0 - 30
    pixels = np.full((40, 160), 160.0)
    for mask, level, blur in zip(masks, (70, 70, 150, 150), (3, 0.3, 3, 0.3), strict=True):
        pixels += cv2.GaussianBlur(dense(mask, 40, 160) * (level - 160 + checks), (0, 0), blur)
    image = measured(image_of(masks, pixels=pixels.astype(np.uint8)))
    thresholds = class_thresholds([image])
    assert [class_of(i.appearance, thresholds) for i in image.instances] == [0, 1, 2, 3]


def test_contours_cross_on_one_layer_where_masks_need_two():
    image = measured(image_of([disc(24, 30, 14), disc(40, 30, 14), square(0, 50, 14)]))
    contours, masks = (
        sketch(image, Sketching(style, Appearance(0, 0))).max(-1) for style in ("contours", "masks")
    )
    assert (len(contours), len(masks)) == (1, 2)
    assert contours[0, 30, [10, 26, 38, 54]].min() > 200 and contours[0, 30, 32] == 0
    assert contours[0, 57, 0] == 0, "the image's border is no rim"
    assert masks[:, 30, 32].tolist() == [255, 255]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_strategy_changes_what_it_names_and_nothing_else(strategy):
    bars = [Mask(np.ones((12, 40), bool), 30 + 60 * n, 50) for n in range(8)]
    before = measured(image_of(bars, size=(120, 540)))
    [after] = augment_dataset(dataset_of(before), strategy).images
    masks = [instance.mask for instance in after.instances]
    growth = np.array([mask.area / 480 for mask in masks])
    shifts = np.abs([mask.centre - bar.centre for mask, bar in zip(masks, bars, strict=True)])
    assert (growth.std() > 0.04) == ("S" in strategy) and 0.72 < growth.min() < 1.3
    assert (max(len(mask.pixels) for mask in masks) > 20) == ("R" in strategy)
    assert (shifts.max() > 2) == ("T" in strategy) and shifts.max() <= 11
    assert [i.appearance for i in after.instances] == [i.appearance for i in before.instances]


def test_an_outline_that_stops_a_pixel_short_of_the_border_has_no_rim_there():
    sketching = Sketching("contours", Appearance(0, 0))
    [drawn] = sketch(measured(image_of([square(43, 20, 20)])), sketching).max(3)
    assert (drawn[30, 43], drawn[30, 62]) == (255, 0)


def test_an_object_cut_by_the_border_stays_against_it():
    for seed in range(5):
        [moved] = augment_dataset(dataset_of(image_of([square(0, 20, 16)])), "SRT", seed).objects
        assert moved.mask.x == 0


def test_two_images_of_one_name_stay_two_and_one_image_stays_one():
    first = image_of([disc(20, 20, 9)])
    other = image_of([disc(30, 30, 9)], pixels=np.full((64, 64), 9, np.uint8))
    joined = contour_set([dataset_of(first), dataset_of(other), dataset_of(first)], "contours")
    assert [image.name for image in joined.images] == ["set1/a.png", "set2/a.png"]


def test_the_teacher_finds_what_the_generator_was_told_to_draw(project, teacher):
    labels = read_dataset(project / "test.json")
    synthetic = synthesize(labels, load_painter(project / "gan.safetensors"))
    assert same_masks(synthetic.objects, labels.objects)
    assert evaluate(synthetic, predict_dataset(synthetic, teacher, 0.05)).scores["ap50"] > 70


@pytest.mark.parametrize(("color", "bits", "style"), [(True, 8, "contours"), (False, 16, "masks")])
def test_images_come_out_at_the_size_colour_and_depth_that_went_in(color, bits, style):
    pixels, truth = draw_field(Scene(96, 5, color=color), np.random.default_rng(0))
    pixels = pixels.astype(f"uint{bits}") * (1 if bits == 8 else 16)
    contours = contour_set([dataset_of(image_of([], pixels=pixels).labeled(truth))], style)
    painter = train_gan(contours, TrainingOptions(limit=Limit(steps=2)))
    layout = dataset_of(image_of([disc(20, 20, 9), disc(26, 20, 9)], size=(46, 62)))
    [image] = synthesize(layout, painter).images
    drawn = image.read()
    assert (drawn.shape, drawn.dtype) == ((46, 62, 3) if color else (46, 62), pixels.dtype)
    assert drawn.mean() == pytest.approx(pixels.mean(), rel=0.3)
    assert (image.read() == drawn).all()

import numpy as np
import pytest

from orgatk.data.mask import Mask
from orgatk.geometry.cover import overlapped_shares
from orgatk.geometry.overlap import distinct, ious
from orgatk.geometry.warp import similarity, translation, warp, warp_mask
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.training.compositor import cutouts, lay_over
from tests.helpers import as_runs, dense, disc, image_of, square


def test_iou_of_crops_equals_iou_of_whole_arrays():
    rng = np.random.default_rng(0)
    masks = [disc(*rng.integers(10, 50, 2), rng.integers(3, 10)) for _ in range(20)]
    whole = np.array([dense(mask, 64, 64) for mask in masks])
    expected = (whole[:, None] & whole).sum((2, 3)) / (whole[:, None] | whole).sum((2, 3))
    np.testing.assert_allclose(ious(masks, masks), expected)


def test_area_under_two_neighbours_is_counted_once():
    masks = [square(0, 0, 10), square(5, 0, 10), square(5, 0, 10), square(40, 40, 3)]
    assert overlapped_shares(as_runs(masks)).tolist() == [0.5, 1, 1, 0]


def test_suppression_keeps_neighbours_whose_boxes_agree():
    rising, falling = Mask(np.eye(20, dtype=bool), 0, 0), Mask(np.eye(20, dtype=bool)[::-1], 0, 0)
    assert distinct([rising, falling, rising], 0.7) == [0, 1]


def test_a_quarter_turn_is_exact():
    pixels = np.random.default_rng(0).random((16, 16), np.float32)
    turn = similarity((8, 8), (8, 8), degrees=90)
    np.testing.assert_allclose(warp(pixels, turn, 16, 16), np.rot90(pixels, -1), atol=1e-5)
    turned = warp_mask(Mask.trimmed(pixels > 0.5), turn, 16, 16)
    assert (dense(turned, 16, 16) == np.rot90(pixels > 0.5, -1)).all()


def test_a_mask_moved_off_the_image_is_empty():
    assert warp_mask(square(0, 0, 5), translation(100, 0), 20, 20).area == 0


@pytest.mark.parametrize("scale", [1, 0.7])
@pytest.mark.parametrize("white", [97, 128, 254, 255])
@pytest.mark.parametrize("trusts_zero", [False, True])
def test_shading_is_the_very_same_at_any_bit_depth(white, scale, trusts_zero):
    picture = np.random.default_rng(0).integers(white + 1, size=(64, 64), dtype=np.uint8)
    shading = Preprocessing(scale=scale, trusts_zero=trusts_zero).shading
    deep, real = picture.astype(np.uint16) * 257, (picture / 255).astype(np.float32)
    for form in deep, real, np.dstack([picture] * 3):
        assert (shading(form) == shading(picture)).all()


def test_only_isolated_objects_are_lifted_and_they_add_where_laid():
    masks = [disc(15, 15, 6), disc(40, 40, 6), disc(45, 40, 6), square(0, 50, 8)]
    shading = np.full((64, 64, 1), 0.3, np.float32)
    shading[dense(masks[0], 64, 64)] -= 1
    [cutout] = cutouts(image_of(masks), shading, np.eye(3))
    canvas = np.full((64, 64, 1), -2, np.float32)
    lay_over(canvas, cutout.shading, translation(cutout.left + 20, cutout.top))
    np.testing.assert_allclose(canvas[..., 0], -2.0 - dense(disc(35, 15, 6), 64, 64), atol=1e-4)

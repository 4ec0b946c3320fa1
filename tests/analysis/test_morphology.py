import cv2
import numpy as np
import pytest

from benchmarks.morphology import organoids
from orgatk.analysis.measurements import measurements_of
from orgatk.data.mask import Mask
from tests.helpers import disc, image_of


def ring(background, wall, lumen, inner_radius):
    pixels = np.full((100, 100), background, np.float32)
    cv2.circle(pixels, (50, 50), 30, wall, -1)
    cv2.circle(pixels, (50, 50), inner_radius, lumen, -1)
    columns = measurements_of(image_of([disc(50, 50, 30)], size=(100, 100)), pixels)
    return columns["lumen_share"][0], columns["wall_darkness"][0]


@pytest.mark.parametrize("exposure", [1, 200])
@pytest.mark.parametrize("inner_radius", [15, 20, 25])
def test_a_ring_has_its_own_lumen_and_darkness(inner_radius, exposure):
    lumen, darkness = ring(200 * exposure, 100 * exposure, 190 * exposure, inner_radius)
    assert lumen == pytest.approx((inner_radius / 30) ** 2, abs=0.07)
    assert darkness == pytest.approx(0.5, abs=0.06)


def test_a_solid_ball_has_no_lumen():
    assert ring(200, 100, 80, 20) == (0, pytest.approx(0.54, abs=0.04))


def test_a_glowing_wall_has_a_lumen_but_no_darkness():
    assert ring(10, 200, 40, 24) == pytest.approx((0.64, np.nan), abs=0.08, nan_ok=True)


@pytest.mark.parametrize("wall", [100, 170], ids=["blank", "phase contrast"])
def test_what_the_picture_does_not_show_is_unknown(wall):
    assert np.isnan(ring(100, wall, 100, 24)[0])


@pytest.mark.parametrize("zoom", [1, 3])
@pytest.mark.parametrize("buds", [0, 1, 2, 3, 5])
def test_buds_are_counted_at_any_size(buds, zoom):
    tips = 50 + 50j + 28 * np.exp(2j * np.pi * np.arange(buds) / max(buds, 1))
    balls = [(50, 50, 24), *((round(tip.real), round(tip.imag), 9) for tip in tips)]
    mask = Mask.union([disc(*np.multiply(ball, zoom)) for ball in balls])
    assert measurements_of(image_of([mask], size=(300, 300)))["buds"] == [buds]


def test_ragged_pixels_seldom_pass_for_buds():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-20:21, -20:21]
    edges = (radius + rng.uniform(-0.6, 0.6, x.shape) for radius in np.linspace(6, 18, 40))
    masks = [Mask.trimmed(np.hypot(x, y) < edge) for edge in edges]
    assert measurements_of(image_of(masks))["buds"].mean() < 0.1


def test_a_long_organoid_has_no_buds_and_a_tiny_one_no_morphology():
    oval = Mask.trimmed(cv2.ellipse(np.zeros((64, 64), np.uint8), ((32, 32), (56, 18), 30), 1, -1))
    buds = measurements_of(image_of([oval, disc(5, 5, 3)]))["buds"]
    assert buds == pytest.approx([0, np.nan], nan_ok=True)


def test_the_three_agree_with_what_the_simulator_drew():
    table = organoids("brightfield", varied=False, fields=4, seed=2)
    assert table.buds.corr(table.true_buds) > 0.75
    assert (table.wall_darkness - table.true_wall_darkness).abs().mean() < 0.09
    assert (table.lumen_share - table.true_lumen_share).abs().mean() < 0.26
    means = table.groupby("true_morphology")[["lumen_share", "buds"]].mean()
    assert means.lumen_share["cystic"] > means.lumen_share["dense"] + 0.35
    assert means.buds["budded"] > means.buds["dense"] + 2

"""One field, as any camera or exporter would save it, gives the networks the same shading."""

import cv2
import numpy as np
import pytest

from orgatk.imaging.canvas import canvas_of
from orgatk.imaging.light import eight_bit, relight
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.simulation.scene import Request, Scene
from orgatk.simulation.well import draw_field
from tests.helpers import dense, disc

FRAMING = Preprocessing(contrast=0.2, trusts_zero=False)
SIDE = 192


@pytest.fixture(scope="module")
def field():
    return draw_field(Scene(SIDE, 6), np.random.default_rng(0))[0].astype(float)


def shading(pixels):
    return FRAMING.shading(pixels)[..., 0]


def with_pixels(levels, value, where):
    levels = levels.astype(np.float32)
    levels[where] = value
    return levels


LEVELS = {
    "an offset": lambda g: (16 * g + 32768).astype(np.uint16),
    "dim on an offset": lambda g: (g + 100).astype(np.uint16),
    "signed": lambda g: (g - 2000).astype(np.int16),
    "background subtracted": lambda g: (g - np.median(g)).astype(np.float32),
    "tiny numbers": lambda g: (g * 1e-9).astype(np.float32),
    "inverted": lambda g: (255 - g).astype(np.uint8),
    "inverted, 16-bit": lambda g: (65535 - 16 * g).astype(np.uint16),
}
HOLES = {
    "a cold pixel": (-1000, np.s_[90, 90]),
    "a hot pixel": (65535, np.s_[90, 90]),
    "NaN": (np.nan, np.s_[90, 90]),
    "infinity": (np.inf, np.s_[::40, ::40]),
    "a dead column": (-9999, np.s_[:, 90]),
    "a block of NaN": (np.nan, np.s_[:12, :30]),
    "a block of sentinels": (-9999, np.s_[2:14, 2:30]),
}


@pytest.mark.parametrize("camera", LEVELS.values(), ids=LEVELS)
def test_gain_offset_and_inversion_change_nothing(field, camera):
    np.testing.assert_allclose(shading(camera(field)), shading(field.astype(np.uint8)), atol=0.01)


@pytest.mark.parametrize(("value", "where"), HOLES.values(), ids=HOLES)
def test_pixels_with_no_picture_are_background_and_leave_the_rest_alone(field, value, where):
    clean, holed = shading(field.astype(np.uint8)), shading(with_pixels(field, value, where))
    assert not holed[where].any()
    clean[where] = 0
    assert np.abs(holed - clean).mean() < 0.02


@pytest.mark.parametrize(
    "padding", [((0, 100), (0, 100)), ((300, 300), (300, 300)), ((0, 20), (0, 0))]
)
@pytest.mark.parametrize(
    ("value", "dtype"), [(0, "u1"), (255, "u1"), (-9999, "f4"), (np.nan, "f4")]
)
def test_a_canvas_is_left_out(field, value, dtype, padding):
    padded = shading(np.pad(field, padding, constant_values=value).astype(dtype))
    inside = tuple(slice(before, before + SIDE) for before, _ in padding)
    assert np.abs(padded[inside] - shading(field.astype(np.uint8))).mean() < 0.1
    padded[inside] = 0
    assert not padded.any()


def test_a_round_well_on_a_compressed_canvas(field):
    well = dense(disc(96, 96, 90), SIDE, SIDE)
    saved = cv2.imdecode(cv2.imencode(".jpg", (field * well).astype(np.uint8))[1], 0)
    exact = shading(np.where(well, field, np.nan).astype(np.float32))
    assert np.abs(shading(saved) - exact).mean() < 0.3  # JPEG itself makes most of that.
    assert np.mean(shading(saved)[~well] == 0) > 0.97


@pytest.mark.parametrize("grain", [0, 20])
def test_a_flat_background_is_no_canvas(grain):
    objects = dense(disc(60, 60, 45), SIDE, SIDE) | dense(disc(150, 140, 20), SIDE, SIDE)
    texture = 150 + grain * np.random.default_rng(0).standard_normal((SIDE, SIDE))
    assert not canvas_of((objects * texture).astype(np.float32)).any()
    assert shading((objects * texture).astype(np.uint8))[objects].mean() < -1


def test_saturated_fluorescence_is_no_canvas():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        pixels = draw_field(Request(SIDE, optics="fluorescence").scene(rng), rng)[0]
        assert not canvas_of(np.clip(5.0 * pixels - 150, 0, 255).astype(np.float32)).any()


@pytest.mark.parametrize("ink", [0, 255])
def test_a_caption_sets_neither_contrast_nor_polarity(field, ink):
    faint = (140 + field / 4).astype(np.uint8)
    captioned = cv2.putText(faint.copy(), "200 um", (10, 30), 0, 0.9, ink, 2, cv2.LINE_AA)
    gain = np.polyfit(shading(faint)[100:].ravel(), shading(captioned)[100:].ravel(), 1)[0]
    assert gain == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("level", "noise"), [(128, 0.4), (128, 3), (2, 1), (30000, 200)])
def test_a_blank_well_is_not_stretched(level, noise):
    blank = np.random.default_rng(0).normal(level, noise, (SIDE, SIDE)).clip(0).astype(np.uint16)
    assert shading(blank).std() < 0.2


def test_a_framing_that_trusts_zero_relights_to_the_image(field):
    preprocessing = Preprocessing(contrast=0.2)
    lit, lighting = preprocessing.split(preprocessing.light(field.astype(np.uint8)), 1)
    np.testing.assert_allclose(relight(0.2 * lit, lighting)[..., 0], field, atol=0.1)


def test_even_that_gives_up_zero_under_a_large_offset(field):
    clean, offset = (
        Preprocessing(contrast=0.2).shading((field + n).astype("u2")) for n in (0, 5000)
    )
    assert offset.std() == pytest.approx(clean.std(), rel=0.35)


@pytest.mark.parametrize("side", [200, 3000])
@pytest.mark.parametrize("level", [255, 60000])
def test_a_few_small_bright_objects_are_neither_hot_pixels_nor_text(side, level):
    pixels = np.random.default_rng(0).normal(10, 1, (side, side)).astype(np.min_scalar_type(level))
    spots = dense(disc(51, 51, 4), side, side) | dense(disc(150, 100, 4), side, side)
    pixels[spots] = level
    assert shading(pixels)[spots].max() < -3


def test_a_stitched_field_has_the_contrast_of_its_parts(field):
    part = field.astype(np.uint8)
    assert shading(np.tile(part, (20, 20))).min() == pytest.approx(shading(part).min(), rel=0.25)


@pytest.mark.parametrize("camera", [LEVELS["an offset"], LEVELS["signed"]])
def test_a_picture_on_an_offset_is_shown_with_contrast(field, camera):
    assert np.ptp(eight_bit(camera(field))) > 150
    assert np.ptp(eight_bit(np.pad(field, 50, constant_values=-9999))[50:-50, 50:-50]) > 150

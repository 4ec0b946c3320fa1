import numpy as np
import pytest
from hypothesis import given
from skimage.measure import regionprops

from orgatk.analysis.measurements import measurements_of
from orgatk.geometry import sheets
from orgatk.geometry.cover import cover_counts, covered_area, overlapped_shares
from orgatk.geometry.sheets import table_of
from orgatk.imaging import photometer
from tests.helpers import dense, disc, image_of, square
from tests.strategies import HEIGHT, WIDTH, mask_lists

PROPERTIES = {
    "area_px2": "area",
    "perimeter_px": "perimeter",
    "equivalent_diameter_px": "equivalent_diameter_area",
    "major_axis_px": "axis_major_length",
    "minor_axis_px": "axis_minor_length",
    "feret_max_px": "feret_diameter_max",
    "eccentricity": "eccentricity",
    "solidity": "solidity",
}


@given(mask_lists)
def test_shapes_agree_with_regionprops(masks):
    image = image_of(masks, size=(HEIGHT, WIDTH))
    columns = measurements_of(image, image.read())
    for index, mask in enumerate(masks):
        ours = {name: values[index] for name, values in columns.items()}
        [theirs] = regionprops(dense(mask, HEIGHT, WIDTH).astype(int))
        assert (ours["centroid_y_px"], ours["centroid_x_px"]) == pytest.approx(theirs.centroid)
        for name, their_name in PROPERTIES.items():
            assert ours[name] == pytest.approx(theirs[their_name], abs=1e-5), name
        assert 0 < ours["feret_min_px"] <= min(mask.pixels.shape) + 1e-9


@given(mask_lists)
def test_overlaps_agree_with_counting_pixels(masks):
    image = image_of(masks, size=(HEIGHT, WIDTH))
    layers, table = (
        np.array([dense(m, HEIGHT, WIDTH) for m in masks]),
        table_of(image.objects, image),
    )
    assert covered_area(table) == layers.any(0).sum()
    assert np.array_equal(cover_counts(table, HEIGHT, WIDTH), layers.sum(0))
    expected = (layers & (layers.sum(0) > 1)).sum((1, 2)) / layers.sum((1, 2))
    assert overlapped_shares(table) == pytest.approx(expected)


def test_an_empty_image_has_empty_columns():
    image = image_of([])
    assert {len(values) for values in measurements_of(image, image.read()).values()} == {0}


def test_tiles_and_sheets_leave_no_trace(monkeypatch):
    rng = np.random.default_rng(0)
    masks = [disc(*rng.integers(20, 180, 2), rng.integers(2, 20)) for _ in range(30)]
    image = image_of(masks, pixels=rng.integers(50, 200, (200, 200), np.uint8))
    whole = measurements_of(image, image.read())
    monkeypatch.setattr(photometer, "TILE", 64)
    monkeypatch.setattr(sheets, "SHEET_PIXELS", 1000)
    for name, values in measurements_of(image, image.read()).items():
        assert values == pytest.approx(whole[name], rel=1e-4, nan_ok=True), name


def test_missing_pixels_are_left_out_of_the_intensity():
    pixels = np.full((64, 64), 7, np.float32)
    pixels[:10, :10], pixels[30, 30] = np.nan, np.inf
    columns = measurements_of(image_of([square(2, 2, 5), square(25, 25, 12)]), pixels)
    assert columns["mean_intensity"] == pytest.approx([np.nan, 7], nan_ok=True)

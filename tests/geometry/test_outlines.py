import numpy as np
import pytest
from skimage.measure import points_in_poly

from orgatk import limits
from orgatk.data.mask import Mask
from orgatk.geometry import outlines
from orgatk.geometry.outlines import edge_polygons_of_each, filled, filled_each
from tests.helpers import dense


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(outlines, "MASKS_AT_ONCE", 7)
    monkeypatch.setattr(outlines, "VERTICES_AT_ONCE", 100)


def test_filling_in_bulk_takes_the_pixels_whose_centres_are_inside():
    rng = np.random.default_rng(0)
    rings = [rng.uniform(-10, 40, 2) + rng.uniform(-12, 12, (6, 2)) for _ in range(80)]
    centres = np.indices((20, 30))[::-1].reshape(2, -1).T + 0.5
    masks = filled_each([[], *([ring] for ring in rings), [np.empty((0, 2))]], 20, 30)
    assert masks[0].area == masks[-1].area == 0
    for ring, mask in zip(rings, masks[1:-1], strict=True):
        expected = points_in_poly(centres, ring).reshape(20, 30)
        assert (dense(mask, 20, 30) == expected).all()
        assert mask.box == Mask.trimmed(expected).box


def test_holes_islands_and_corners_that_touch_are_traced_exactly():
    rng = np.random.default_rng(0)
    masks = [Mask.trimmed(rng.random((9, 11)) < share, 3, 5) for share in np.linspace(0.1, 1, 30)]
    for mask, polygons in zip(masks, edge_polygons_of_each(masks), strict=True):
        parts = filled_each(polygons, 20, 20)
        assert (sum(dense(part, 20, 20).astype(int) for part in parts) == dense(mask, 20, 20)).all()
        for ring in (ring for polygon in polygons for ring in polygon):
            assert len(np.unique(ring, axis=0)) == len(ring)


def test_the_limit_on_an_outline_is_for_each_shape_and_not_for_all(monkeypatch):
    monkeypatch.setattr(limits, "OUTLINE_LENGTH", 25)
    box = np.array([[0, 0], [10, 0], [10, 10], [0, 10]])
    assert [mask.area for mask in filled_each([[box]] * 5, 50, 50)] == [100] * 5
    with pytest.raises(ValueError, match="pixels of outline"):
        filled([2 * box], 50, 50)
    with pytest.raises(ValueError, match="not a number"):
        filled([box * np.nan], 50, 50)

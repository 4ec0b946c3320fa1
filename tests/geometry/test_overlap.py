"""The sparse comparisons give what comparing every pair of whole arrays gives."""

import numpy as np
import pytest

from orgatk.data.mask import Mask
from orgatk.geometry.cover import overlapped_shares
from orgatk.geometry.overlap import distinct, overlapping_pairs
from tests.helpers import as_runs, dense, disc, square

SIDE = 120


@pytest.fixture(params=[0, 15, 300])
def masks(request):
    rng = np.random.default_rng(request.param)
    discs = [disc(*rng.integers(10, 110, 2), rng.integers(0, 10)) for _ in range(request.param)]
    odd = [Mask.empty(), square(0, 0, 70), Mask(np.ones((1, SIDE), bool), 0, 90)]
    return discs and [*discs, *odd, *discs[:5]]


def flat(masks):
    return np.array([dense(m, SIDE, SIDE) for m in masks], np.float32).reshape(-1, SIDE**2)


def test_pairs(masks):
    others = masks[::-2]
    shared = flat(masks) @ flat(others).T
    expected = *shared.nonzero(), shared[shared > 0]
    np.testing.assert_array_equal(overlapping_pairs(masks, others), expected)


def test_shares(masks):
    whole = flat(masks)
    expected = whole @ (whole.sum(0) > 1) / np.maximum(whole.sum(1), 1)
    np.testing.assert_allclose(overlapped_shares(as_runs(masks)), expected, rtol=1e-6)


def test_suppression(masks):
    shared = flat(masks) @ flat(masks).T
    iou = shared / np.maximum(shared.diagonal() + shared.diagonal()[:, None] - shared, 1)
    kept = []
    for index in range(len(masks)):
        if (iou[index, kept] <= 0.41).all():
            kept.append(index)
    assert distinct(masks, 0.41) == kept

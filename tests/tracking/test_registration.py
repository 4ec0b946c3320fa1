import numpy as np
import pytest

from orgatk.tracking.registration import Motion, register
from orgatk.tracking.spots import Spots


@pytest.mark.parametrize("count", [20, 3000])
def test_the_shift_and_turn_are_found_though_a_fifth_are_strangers(count):
    rng, side = np.random.default_rng(0), 75 * count**0.5
    places, radii = rng.uniform(0, side, (count, 2)) @ [1, 1j], rng.uniform(8, 20, count)
    true, exact = Motion(np.exp(1j * np.radians(2)), 40 - 25j), np.zeros(count)
    moved = true(places) + rng.normal(0, 1, (count, 2)) @ [1, 1j]
    moved[::5] = rng.permutation(moved[::5]) + 30
    before, after = Spots(places, radii, exact, exact), Spots(moved, 1.2 * radii, exact, exact)
    found = register(before, after, side / 3)
    assert np.abs(found(places) - true(places)).max() < 2
    assert np.allclose(found.reversed()(found(places)), places)

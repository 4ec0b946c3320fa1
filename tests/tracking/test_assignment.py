import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from orgatk.tracking import assignment


@pytest.mark.parametrize("at_once", [10, 2000])
@pytest.mark.parametrize("density", [0, 0.015, 0.2])
def test_the_total_gain_is_that_of_a_dense_solver(monkeypatch, at_once, density):
    monkeypatch.setattr(assignment, "PAIRS_AT_ONCE", at_once)
    rng = np.random.default_rng(0)
    table = rng.integers(-3, 20, (70, 90)) * (rng.random((70, 90)) < density)
    rows, columns = table.nonzero()
    chosen = assignment.best_pairs(rows, columns, table[rows, columns])
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == len(chosen)
    useful = table.clip(0)
    best = useful[linear_sum_assignment(useful, maximize=True)].sum()
    assert table[rows, columns][chosen].sum() == best

import numpy as np
import pytest
from scipy.optimize import curve_fit

from orgatk.response.logistic import Logistic, Verdict, fit_logistic

DOSES = np.repeat([0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10], 3)


def noisy(values, seed=0, spread=0.04):
    return values + np.random.default_rng(seed).normal(0, spread, len(values))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e4])
@pytest.mark.parametrize(("start", "end", "hill"), [(1, 2, 1.3), (900, 100, -1.3)])
def test_an_exact_curve_is_recovered_in_any_unit(unit, start, end, hill):
    doses = DOSES * unit
    fit = fit_logistic(doses, start + (end - start) * doses**1.3 / (doses**1.3 + (unit / 4) ** 1.3))
    found = fit.curve.ec50, fit.curve.hill, fit.curve.bottom, fit.curve.top
    assert found == pytest.approx((unit / 4, hill, *sorted([start, end])), rel=1e-3)
    assert fit.interval[0] <= fit.curve.ec50 <= fit.interval[1]


def test_the_fit_is_that_of_plain_least_squares():
    def textbook(dose, bottom, top, ec50, hill):
        return bottom + (top - bottom) / (1 + (ec50 / dose) ** hill)

    doses = DOSES[DOSES > 0]
    values = noisy(textbook(doses, 1, 2, 0.3, 1.2))
    expected, _ = curve_fit(textbook, doses, values, [1, 2, 0.3, 1.2])
    curve = fit_logistic(doses, values).curve
    assert (curve.bottom, curve.top, curve.ec50, curve.hill) == pytest.approx(expected, rel=1e-3)


def test_the_interval_holds_the_true_ec50_about_as_often_as_it_claims():
    true = Logistic(0.3, 1.2, 1, 2)(DOSES)
    intervals = [fit_logistic(DOSES, noisy(true, seed)).interval for seed in range(60)]
    assert 52 <= sum(low < 0.3 < high for low, high in intervals) < 60
    assert max(high / low for low, high in intervals) < 1.7


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        (np.ones(len(DOSES)), Verdict.FLAT),
        (noisy(np.ones(len(DOSES))), Verdict.FLAT),
        (Logistic(0.3, 1, 1, 1.005)(DOSES), Verdict.FLAT),
        (Logistic(30, 1, 1, 5)(DOSES), Verdict.TOO_LOW),
        (noisy(Logistic(8, 1, 3, 1)(DOSES)), Verdict.TOO_LOW),
        (noisy(1.0 + (DOSES == 10)), Verdict.TOO_LOW),
        (noisy(1 + DOSES / 10), Verdict.TOO_LOW),
        (noisy(Logistic(0.002, 1, 1, 2)(DOSES)), Verdict.TOO_HIGH),
        (noisy(1.0 + ((DOSES > 0.05) & (DOSES < 2))), Verdict.MISFIT),
    ],
    ids=["same", "noise", "slight", "beyond", "at the end", "one dose", "line", "below", "bell"],
)
def test_doses_that_do_not_bracket_a_response_give_no_ec50(values, verdict):
    fit = fit_logistic(DOSES, values)
    assert (fit.verdict, fit.curve, fit.interval) == (verdict, None, None)


@pytest.mark.parametrize("doses", [[], [0, 0, 1, 1, 3, 3, 10, 10], [0.1, 1, 3, 10]])
def test_four_parameters_need_more_than_four_wells_and_three_doses(doses):
    doses = np.array(doses, float)
    assert fit_logistic(doses, Logistic(2, 2, 1, 2)(doses)).verdict == Verdict.TOO_FEW

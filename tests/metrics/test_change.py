import numpy as np

from orgatk.metrics.change import changes
from orgatk.metrics.distances import frechet_distance


def draw(rng, images, shift=0.5):
    return rng.normal(shift, 1, (images, 24)) * np.linspace(0.2, 2, 24)


def test_sets_of_one_kind_seldom_differ_however_many_are_ranked():
    rng, false_alarms = np.random.default_rng(0), 0
    for _ in range(30):
        results = changes(draw(rng, 30, 0), [draw(rng, 30) for _ in range(5)], 0)
        false_alarms += any(result.verdict != "no difference" for result in results[1:])
    assert false_alarms <= 4


def test_a_real_difference_is_called_in_either_direction():
    rng = np.random.default_rng(0)
    sets = [draw(rng, 200, shift) for shift in (0.1, 0.5, 1)]
    closer, baseline, further = changes(draw(rng, 200, 0), sets, 1)
    assert [closer.verdict, baseline.verdict, further.verdict] == ["closer", "baseline", "further"]
    assert further.interval[0] < further.percent < further.interval[1]


def test_sets_from_the_same_layouts_are_compared_image_by_image():
    rng = np.random.default_rng(0)
    real, base = draw(rng, 40, 0), draw(rng, 40)
    _, paired, unpaired = changes(real, [base, base + 0.05, rng.permutation(base + 0.05)], 0)
    assert (paired.verdict, unpaired.verdict) == ("further", "no difference")


def test_a_larger_set_does_not_win_by_its_size():
    rng = np.random.default_rng(0)
    real, few, many = draw(rng, 300, 0), draw(rng, 15, 0), draw(rng, 300, 0)
    assert frechet_distance(real, many) < frechet_distance(real, few) / 5
    change = changes(real, [few, many], 0)[1]
    assert change.verdict == "no difference" and abs(change.percent) < 30


def test_there_is_no_verdict_on_a_handful_or_against_the_real_set_itself():
    rng = np.random.default_rng(0)
    real = draw(rng, 30, 0)
    assert changes(real, [draw(rng, 5), draw(rng, 5, 3)], 0)[1][1:] == (None, "cannot tell")
    assert changes(real, [real, draw(rng, 30)], 0)[1] == (None, None, "cannot tell")

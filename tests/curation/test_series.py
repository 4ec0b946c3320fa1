import re
from dataclasses import replace

import pytest

from orgatk.curation.series import has_time, series_of, with_moments
from orgatk.data.dataset import Dataset, Image
from orgatk.data.view import View
from orgatk.errors import OrgatkError

WELL_AND_TIME = re.compile(r"(?P<well>[A-P]\d+)_t(?P<time>\d+)")
ANY_TIME = re.compile(r"@(?P<time>.+)\.png")


def named(*names):
    return Dataset(tuple(Image(name, 8, 8) for name in names))


def groups(dataset):
    return [[image.name for image in images] for images in series_of(dataset).values()]


def times(dataset):
    return [image.moment.time for image in dataset.images], dataset.provenance.time_unit


def test_numbers_sort_as_numbers():
    dataset = with_moments(named("A1_t10.png", "A1_t2.png", "B1_t2.png"), WELL_AND_TIME)
    assert groups(dataset) == [["A1_t2.png", "A1_t10.png"], ["B1_t2.png"]]
    assert dataset.provenance.pattern == WELL_AND_TIME.pattern


@pytest.mark.parametrize(
    ("pattern", "first", "second"),
    [
        (WELL_AND_TIME, "p1/A01_t0.png p1/A01_t1.png", "p2/A01_t0.png p2/A01_t1.png"),
        (WELL_AND_TIME, "A01_t0_0915.png A01_t1_1020.png", "A02_t0_0916.png A02_t1_1021.png"),
        (WELL_AND_TIME, "mon/A01_t0.png fri/A01_t4.png", "mon/A02_t0.png fri/A02_t4.png"),
        (r"day(?P<time>\d)", "p1_day0/a.png p1_day3/a.tif", "p2_day0/a.png p2_day3/a.png"),
        (r"T(?P<time>\d)", "F1T0.png F1T1.png", "F2T0.png F2T1.png"),
    ],
)
def test_images_that_differ_only_in_time_are_one_series(pattern, first, second):
    dataset = with_moments(named(*first.split(), *second.split()), re.compile(pattern))
    assert groups(dataset) == [first.split(), second.split()]


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ("00d00h00m 02d04h30m", ([0, 52.5], "h")),
        ("0h 24h 96h", ([0, 24, 96], "h")),
        ("30min 2h", ([30, 120], "min")),
        ("day2 day10", ([2, 10], "d")),
        ("20250228 20250301", ([0, 1], "d")),
        ("2025-02-28_2300 2025-03-01_0500", ([0, 6], "h")),
        ("2025y02m28d_23h00m 2025y02m28d_23h30m", ([0, 30], "min")),
        ("t1 t02", ([1, 2], None)),
    ],
)
def test_durations_and_dates_have_real_units(stamps, expected):
    dataset = named(*(f"a@{stamp}.png" for stamp in stamps.split()))
    assert times(with_moments(dataset, ANY_TIME)) == expected


def test_real_units_are_given_and_then_kept():
    dataset = named("A1_t1.png", "A1_t2.png", "A1_t4.png")
    assert times(with_moments(dataset, WELL_AND_TIME, interval="10min")) == ([0, 10, 30], "min")
    timed = with_moments(dataset, WELL_AND_TIME, times="0,30min,72h")
    assert times(timed) == ([0, 0.5, 72], "h")
    assert times(with_moments(timed)) == times(with_moments(timed, WELL_AND_TIME)) == times(timed)


def test_a_files_own_axis_is_time_and_each_scene_a_series():
    class EveryTenMinutes:
        def interval(self):
            return 600.0

    image = Image("plate.nd2", 8, 8, EveryTenMinutes())
    views = [View(scene=scene, time=time) for scene in (0, 1) for time in (0, 1)]
    dataset = Dataset(tuple(replace(image, view=view) for view in views))
    assert has_time(dataset)
    assert not has_time(named("A1_t0.png"))
    assert times(with_moments(dataset)) == ([0, 10, 0, 10], "min")
    assert len(series_of(with_moments(dataset))) == 2
    assert times(with_moments(dataset.without_pictures())) == ([0, 1, 0, 1], None)


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("A1_t0.png A1_t1.png A1_t01.png", {}, "A1_t1.png and A1_t01.png are both A1 at time 1"),
        ("A1_t0.png A2_t0.png", {}, "single time point"),
        ("A1_t0.png A2_t1.png", {}, "single time point"),
        ("A1_t0.png A1_t1.png", {"times": "0,1,2h"}, "lists 3 times"),
        ("A1_t0.png A1_t1.png", {"times": "2,1h"}, "rising"),
        ("A1_t0.png A1_t1.png", {"interval": "10"}, "such as 10min"),
        ("A1_t0.png A1_t1.png", {"pattern": None}, "does not say when"),
        ("a@before.png a@after.png", {"pattern": ANY_TIME}, "takes 'before' for its time"),
    ],
)
def test_what_is_no_time_lapse_is_explained(names, options, message):
    with pytest.raises(OrgatkError, match=message):
        with_moments(named(*names.split()), **({"pattern": WELL_AND_TIME} | options))

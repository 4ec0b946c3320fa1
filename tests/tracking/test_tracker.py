from dataclasses import replace

import numpy as np
import pytest

from orgatk.data.dataset import Status
from orgatk.tracking.tracker import track_dataset
from tests.tracking.plates import (
    BYSTANDERS,
    Disc,
    moving_plate,
    points_of,
    series,
    share_with_one_id,
    tracked,
)

MIDDLE = 300 + 300j
ONE = Disc("one", MIDDLE, 20)
FAINT = ONE._replace(score=0.2)


def ids(points):
    return {point.id for point in points}


def events(points):
    return [point.events for point in points]


@pytest.mark.parametrize(
    "plate",
    [
        {"count": 1, "shift": 150},
        {"count": 4},
        {"count": 150},
        {"count": 60, "shift": 120, "turn": 3},
        {"count": 60, "missing": 0.25},
        {"count": 40, "growth": 0.6, "frames": 4},
    ],
    ids=str,
)
def test_organoids_keep_their_ids_as_the_plate_moves(plate):
    assert share_with_one_id(moving_plate(**plate)) > 0.94


def test_an_array_of_microwells_does_not_slip_by_a_well():
    wells = [complex(x, y) for x in range(60, 560, 70) for y in range(60, 560, 70)]
    frames = ([Disc(well, well + shift, 12) for well in wells] for shift in (0, 20 + 10j, -5j))
    assert share_with_one_id(frames) == 1


def test_the_plate_moves_no_farther_than_max_shift():
    frames = [[ONE], [ONE._replace(place=MIDDLE + 150)]]
    for max_shift, count in (200, 1), (30, 2):
        assert len(ids(points_of(track_dataset(series(frames), 5, max_shift))["one"])) == count


def test_one_that_lies_on_another_keeps_its_id_and_has_not_merged():
    small = Disc("small", MIDDLE + 4, 8)
    points = tracked([ONE, small], [ONE], [small], [small, ONE])
    assert len(ids(points["one"])) == len(ids(points["small"])) == 1
    assert ids(points["one"]) != ids(points["small"])
    assert not any(events(points["one"] + points["small"]))


@pytest.mark.parametrize(("max_gap", "tracks"), [(1, 2), (2, 1)])
def test_a_gap_is_bridged_up_to_max_gap(max_gap, tracks):
    assert len(ids(tracked([ONE], [], [], [ONE], max_gap=max_gap)["one"])) == tracks


def test_frames_that_are_empty_or_unreadable_are_stepped_over():
    moved = [disc._replace(place=disc.place + 40) for disc in BYSTANDERS]
    dataset = series([[], BYSTANDERS, [], BYSTANDERS, moved])
    images = list(dataset.images)
    images[3] = images[3].without_labels(Status.UNREADABLE)
    result = track_dataset(dataset.with_images(images))
    assert all(len(ids(points)) == 1 for points in points_of(result).values())
    assert result.unreadable == ["A1_t3.png"]


def test_a_well_with_nothing_in_it_has_no_tracks():
    assert points_of(track_dataset(series([[FAINT], []]))) == {"one": [None]}
    assert not track_dataset(series([[], []])).objects


def test_wells_share_no_id_and_images_stay_in_their_order():
    first, second = (series([BYSTANDERS] * 3, well) for well in ("A1", "B1"))
    mixed = first.with_images((*second.images, *first.images)[::-1])
    result = track_dataset(mixed)
    assert [image.name for image in result.images] == [image.name for image in mixed.images]
    assert ids(each.track for each in result.objects) == set(range(1, 11))


@pytest.mark.parametrize("fused_radius", [26, 45])
def test_the_larger_of_two_that_merge_goes_on(fused_radius):
    pair = [Disc("large", MIDDLE - 18, 17), Disc("small", MIDDLE + 16, 14)]
    fused = Disc("fused", MIDDLE, fused_radius)
    points = tracked(pair, pair, [fused], [fused])
    assert ids(points["fused"]) == ids(points["large"])
    assert (events(points["small"]), events(points["fused"])) == (
        [(), ("merge",)],
        [("merge",), ()],
    )

    points = tracked([fused], [fused], pair, pair)
    assert ids(points["fused"]) == ids(points["large"])
    assert (events(points["fused"]), events(points["small"])) == (
        [(), ("split",)],
        [("split",), ()],
    )


def test_a_track_says_that_it_starts_and_ends():
    points = tracked([], [ONE], [ONE], [ONE], [])
    assert events(points["one"]) == [("starts",), (), ("ends",)]
    assert not any(events(points[0]))


def test_one_that_the_plate_carries_out_of_the_field_has_its_id_when_it_is_back():
    plate = [*BYSTANDERS, Disc("edge", 30 + 300j, 15)]
    frames = ([d._replace(place=d.place + shift) for d in plate] for shift in (0, -60, 0))
    edge = points_of(track_dataset(series(frames)))["edge"]
    assert len(ids(edge)) == 1 and events(edge) == [("leaves",), ("enters",)]


def test_a_low_scoring_find_mends_a_sure_track_and_counts():
    stray = Disc("stray", MIDDLE + 90, 20, score=0.2)
    result = track_dataset(series([*BYSTANDERS, each, stray] for each in (FAINT, ONE, FAINT, ONE)))
    points = points_of(result.confident())
    assert [point.mended for point in points["one"]] == [True, False, True, False]
    assert len(ids(points["one"])) == 1 and "stray" not in points


def test_one_sure_find_mends_nothing_and_remains_are_not_followed_for_ever():
    assert np.count_nonzero(tracked([FAINT], [ONE], [FAINT])["one"]) == 1
    assert np.count_nonzero(tracked([ONE], [ONE], *[[FAINT]] * 5)["one"]) == 4


def test_a_faint_outline_within_another_mends_a_gap_but_does_not_outlast_a_merge():
    near, fused = Disc("near", MIDDLE + 45, 25), Disc("near", MIDDLE + 22, 45)
    assert all(tracked([ONE, near], [FAINT, fused], [ONE, near])["one"])
    *_, last, faint = tracked([ONE, near], [ONE, near], [FAINT, fused])["one"]
    assert last.events == ("merge",) and faint is None


def test_tracking_again_replaces_the_old_tracks():
    once = track_dataset(series([[*BYSTANDERS, each] for each in (ONE, FAINT, ONE)]))
    again = track_dataset(replace(once, threshold=0.1))
    assert not any(point.mended for point in points_of(again)["one"])

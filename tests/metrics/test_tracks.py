from dataclasses import replace

import pytest

from orgatk.data.dataset import Image, Instance
from orgatk.data.tracks import Moment, TrackPoint
from orgatk.metrics.matching import Comparison
from orgatk.metrics.tracks import track_scores
from tests.helpers import square


def frames(text):
    """A word is a frame, with the track of each of two squares: 0 for none, - if it is missed."""
    return [
        Image(
            f"{time}.png",
            *(20, 40, None),
            tuple(
                Instance(square(20 * place, 0, 10), track=TrackPoint(int(n)) if int(n) else None)
                for place, n in enumerate(word)
                if n != "-"
            ),
            moment=Moment("A1", time),
        )
        for time, word in enumerate(text.split())
    ]


def scores(truth, found):
    pairs = list(zip(truth, found, strict=True))
    return track_scores(pairs, Comparison.of(pairs), 0.5)


@pytest.mark.parametrize(
    ("found", "link_f1", "one_id"),
    [
        ("78 78 78", 100, 100),
        ("78 7- 78", 100, 100),
        ("78 7- 79", 80, 50),
        ("78 78 87", 50, 0),
        ("12 34 56", 0, 0),
    ],
)
def test_links_and_whole_tracks_are_counted(found, link_f1, one_id):
    assert scores(frames("12 12 12"), frames(found)) == {"link_f1": link_f1, "one_id": one_id}


def test_one_track_over_two_organoids_is_right_for_neither():
    assert scores(frames("1- 1- -2 -2"), frames("7- 7- -7 -7")) == {"link_f1": 80, "one_id": 0}


def test_there_is_no_score_without_tracks_and_times():
    timeless = [replace(image, moment=None) for image in frames("12 12")]
    assert scores(frames("12 12"), frames("00 00")) == scores(timeless, timeless) == {}

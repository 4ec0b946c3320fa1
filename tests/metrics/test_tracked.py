import json
from dataclasses import replace
from pathlib import Path

from orgatk.data.dataset import Instance
from orgatk.data.tracks import Moment, TrackPoint
from orgatk.formats.datasets import write_dataset
from orgatk.pipeline.evaluation import evaluate
from tests.helpers import dataset_of, image_of, square


def series(*points):
    """One organoid, with its track point and score in each frame."""
    frames = (
        replace(
            image_of([], f"{time}.png"),
            instances=(Instance(square(5, 5, 9), score=score, track=point),),
            moment=Moment("A1", time),
        )
        for time, (point, score) in enumerate(points)
    )
    return dataset_of(*frames)


TRUTH = series(*[(TrackPoint(1), None)] * 3)


def test_eval_scores_tracks_where_both_sides_have_them(cli):
    write_dataset(TRUTH, Path("truth.json"))
    write_dataset(series(*((TrackPoint(n), 0.9) for n in (4, 4, 5))), Path("broken.json"))
    write_dataset(series(*[(None, 0.9)] * 3), Path("untracked.json"))
    scores = json.loads(cli("eval truth.json broken.json --json").out)
    assert (scores["link_f1"], scores["one_id"]) == (66.67, 0)
    printed = cli("eval truth.json broken.json").out
    assert "Link F1" in printed and max(map(len, printed.splitlines())) <= 100
    assert "Link F1" not in cli("eval truth.json untracked.json").out


def test_a_mended_find_counts_unless_the_threshold_is_raised():
    sure, mended = (TrackPoint(1), 0.9), (TrackPoint(1, mended=True), 0.2)
    found = replace(series(sure, mended, sure), threshold=0.5)
    assert evaluate(TRUTH, found).scores["f1"] == 100
    raised = evaluate(TRUTH, found, min_score=0.6).scores
    assert (raised["f1"], raised["map"]) == (66.67, 100)

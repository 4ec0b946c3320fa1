import csv
from pathlib import Path

import numpy as np
import pytest

from orgatk.curation.series import series_of
from orgatk.formats.datasets import read_dataset
from orgatk.simulation.plate import treatments
from orgatk.simulation.scene import Scene
from orgatk.simulation.timelapse import TimeLapse, draw_series


def test_organoids_grow_and_move_with_the_plate():
    lapse = TimeLapse(3, shift=25, turn=0, growth=0.15)
    frames = list(draw_series(Scene(320, 14), lapse, np.random.default_rng(0)))
    first, second = (
        {i.track.id: i.mask for i in truth if min(i.mask.box) > 0 and max(i.mask.box) < 320}
        for _, truth in frames[:2]
    )
    both = first.keys() & second.keys()
    steps = [np.hypot(*(second[track].centroid - first[track].centroid)) for track in both]
    gains = [second[track].diameter / first[track].diameter for track in both]
    assert len(both) > 3
    assert steps == pytest.approx([25] * len(both), abs=4)
    assert 1.02 < min(gains) <= max(gains) < 1.19


def test_the_ec50_halves_the_gain_in_area():
    half = next(each for each in treatments(8, 0.3) if each.dose == pytest.approx(0.3))
    treated, control = (TimeLapse(5, vigour=v).widths(0.1) ** 2 - 1 for v in (half.vigour, 1))
    assert treated == pytest.approx(control / 2)


def test_a_plate_has_its_layout_and_tracks_of_its_own_in_each_well(cli):
    cli("simulate -o plate --frames 2 --ec50 0.5 -n 8 --size 96")
    series = series_of(read_dataset(Path("plate/all.json")))
    layout = list(csv.DictReader(Path("plate/layout.csv").read_text().splitlines()))
    assert [row["well"] for row in layout] == list(series)
    assert [row["dose"] for row in layout[:3]] == ["0", "0.03", "0.1"]
    tracks = [{i.track.id for image in each for i in image.objects} for each in series.values()]
    assert sum(map(len, tracks)) == len(set().union(*tracks)) > 0


def test_someones_layout_is_not_replaced(cli):
    Path("layout.csv").write_text("well,compound,dose\n")
    assert "another layout" in cli("simulate -o . --frames 2 --ec50 1", expect=1).err

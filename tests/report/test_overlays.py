"""A folder of PNGs."""

from pathlib import Path

import numpy as np

from orgatk.data.dataset import Instance
from orgatk.data.tracks import TrackPoint
from orgatk.imaging.palette import colour
from orgatk.report.review import COLOURS
from orgatk.sources.images import ImageFile
from tests.helpers import disc, image_of, square
from tests.report.helpers import save


def drawn(name):
    return ImageFile(Path(f"pictures/{name}_outlines.png")).read().astype(int)


def verdicts_in(pixels):
    return {name for name, ink in COLOURS.items() if (abs(pixels - ink).sum(-1) < 90).any()}


def test_outlines_and_the_legend_below_them_have_the_colours_of_their_verdicts(cli, found):
    cli("report a.json --truth truth.json -o pictures/")
    picture = drawn("day0/B02")
    for verdict, place in {"found": (20, 11), "false": (45, 37), "missed": (10, 45)}.items():
        assert min(COLOURS, key=lambda name: abs(picture[place] - COLOURS[name]).sum()) == verdict
    assert verdicts_in(picture[64:]) - {"unjudged"} == {"found", "false", "missed"}
    assert verdicts_in(drawn("day0/B03")) == {"unjudged"}


def test_ids_can_be_left_off(cli):
    save([image_of([disc(32, 32, 25)])])
    middle = np.s_[22:42, 22:42]
    cli("report a.json -o pictures/")
    assert (drawn("a")[middle] != 128).any()
    cli("report a.json -o pictures/ --no-ids --force")
    assert (drawn("a")[middle] == 128).all()


def test_min_score_chooses_the_outlines(cli):
    save([image_of([disc(32, 32, 25)], scores=[0.3])], threshold=0.5)
    cli("report a.json -o pictures/")
    assert (drawn("a")[:64, :64] == 128).all()
    cli("report a.json -o pictures/ --min-score 0.3 --force")
    assert verdicts_in(drawn("a")[:64, :64]) == {"found"}


def test_a_track_has_one_colour_in_every_frame(cli):
    tracks = {1: square(4, 4, 20), 2: square(34, 34, 20)}
    finds = [Instance(mask, track=TrackPoint(number)) for number, mask in tracks.items()]
    save([image_of([], "t0.png").labeled(finds), image_of([], "t1.png").labeled(finds[::-1])])
    cli("report a.json -o pictures/ --no-ids")
    for name in "t0", "t1":
        for number, mask in tracks.items():
            assert abs(drawn(name)[mask.y, mask.x + 10] - colour(number)).max() < 30


def test_a_whole_field_has_thicker_outlines(cli):
    sizes = {"tile": (256, 256), "field": (256, 3000)}
    save(image_of([square(20, 20, 200)], f"{name}.png", size) for name, size in sizes.items())
    cli("report a.json -o pictures/ --no-ids")
    inked = {name: (drawn(name)[:60, 100, 0] < 64).sum() for name in sizes}
    assert inked["field"] >= inked["tile"] + 2 >= 3

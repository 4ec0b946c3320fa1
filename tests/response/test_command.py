"""`response` on plates of bars, whose areas are exact."""

import re
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from orgatk.data.dataset import Dataset, Image, Instance, Status
from orgatk.data.mask import Mask
from orgatk.formats.datasets import write_dataset
from tests.pages import rows_of

PATTERN = r"--pattern '(?P<well>[A-P]\d+)_t(?P<time>\d+)'"
COMMAND = f"response found.json {PATTERN} --layout plate.csv -o out"
DOSES = 0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10
PLACES = np.random.default_rng(0).integers(0, 60, (20, 2)) + 150 * np.argwhere(np.ones((4, 5)))


def image(name, areas):
    """A block of each area, each always in its own place. One of 0 is not found."""
    instances = []
    for (y, x), area in zip(PLACES.tolist(), map(round, areas), strict=False):
        side = int(np.sqrt(area)) + 1
        if area:
            pixels = (np.arange(side * side) < area).reshape(side, side)
            instances.append(Instance(Mask.trimmed(pixels, x, y), score=0.9))
    return Image(f"{name}.png", 600, 750, None, tuple(instances), Status.PREDICTED)


def series(well, folds, areas=(400, 600)):
    return [image(f"{well}_t{t}", np.multiply(areas, fold)) for t, fold in enumerate(folds)]


def row_of_wells(row, ec50, frames=3, areas=(400, 600)):
    """The drug makes organoids swell, at most to twice their area."""
    return [
        each
        for column, dose in enumerate(DOSES, 1)
        for each in series(
            f"{row}{column:02d}", np.linspace(1, 1 + dose / (dose + ec50), frames), areas
        )
    ]


def layout_of(**compounds):
    wells = (
        f"{row}{column},{name},{dose}"
        for row, name in compounds.items()
        for column, dose in enumerate(DOSES, 1)
    )
    return "\n".join(["well,compound,dose", *wells, ""])


def changed(images, name, change):
    return [change(each) if each.name == f"{name}.png" else each for each in images]


def unreadable(image):
    return image.without_labels(Status.UNREADABLE)


def column(file, name):
    return [row[name] for row in rows_of(f"out/{file}.csv")]


def numbers(file, name):
    return list(map(float, column(file, name)))


@pytest.fixture
def respond(cli, monkeypatch):
    def run(images, options="", layout=None, command=COMMAND, expect=0, plots=False):
        write_dataset(Dataset(tuple(images), root=Path()), "found.json")
        Path("plate.csv").write_text(layout or layout_of(A="drug"), "utf-8")
        with monkeypatch.context() as patch:
            if not plots:  # They take most of the time.
                patch.setattr("orgatk.pipeline.response._plots", lambda _: ())
            return cli(f"{command} {options}", expect=expect)

    return run


def test_each_compound_gets_its_own_ec50_or_the_reason_for_none(respond):
    images = row_of_wells("A", 0.2) + row_of_wells("B", 0.6) + row_of_wells("C", 50)
    result = respond(images, layout=layout_of(A="strong", B="mild", C="weak"), plots=True)
    strong, mild, weak = rows_of("out/curves.csv")
    fitted = [float(strong[key]) for key in ("ec50", "hill", "top", "bottom")]
    assert fitted == pytest.approx([0.2, 1, 3, 2], rel=0.01)
    assert float(mild["ec50_low"]) < float(mild["ec50"]) < float(mild["ec50_high"]) < 0.62
    assert float(mild["ec50"]) == pytest.approx(0.6, rel=0.01)
    assert [weak[key] for key in ("compound", "ec50", "ec50_low", "top")] == ["weak", *["NA"] * 3]
    assert "weak: No EC50: no plateau at the high doses" in result.out
    assert {path.name for path in Path("out").glob("[!.]*")} == {
        *("wells.csv", "timecourse.csv", "curves.csv", "wells.svg"),
        *("curve_strong.svg", "curve_mild.svg", "curve_weak.svg"),
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [2, 4.5]),
        ("--interval 10min", [20, 45]),
        ("--times 0,1,4h", [4, 10.5]),
        ("--readout fold", [1, 4]),
        ("--readout final", [1000, 4000]),
        ("--readout final --pixel-size 2", [4000, 16000]),
        ("--readout final --largest", [600, 2400]),
        ("--quantity count", [2, 2]),
        *((f"--control {control}", [1, 2.25]) for control in ("A1", "dose=0", "0")),
        ("--control A1,A2 --readout fold", [0.4, 1.6]),
    ],
)
def test_a_response_is_what_the_options_say(respond, options, expected):
    respond(series("A01", [1, 1, 1]) + series("A02", [1, 2, 4]), options)
    assert numbers("wells", "response") == pytest.approx(expected)


def test_curves_are_relative_to_the_first_time_point_and_to_the_controls(respond):
    images = series("A01", [1, 2, 4]) + series("A02", [3, 3, 6])
    respond(images, "--control DMSO", "well,compound,dose\nA1,DMSO,\nA2,drug,1\n")
    assert numbers("timecourse", "fold") == [1, 2, 4, 1, 1, 2]
    assert numbers("timecourse", "fold_of_control") == [1, 1, 1, 1, 0.5, 0.5]


def test_sites_are_summed_and_plates_have_their_own_controls(respond):
    folds = {"1/A01_s1": 1, "1/A01_s2": 3, "1/A02_s1": 4, "2/A01_s1": 4, "2/A02_s1": 2}
    images = [each for name, fold in folds.items() for each in series(name, [1, fold])]
    pattern = r"'(?P<plate>\d)/(?P<well>A\d+)_s(?P<site>\d)_t(?P<time>\d)'"
    respond(images, f"--pattern {pattern} --control A1 --readout fold")
    assert numbers("wells", "response") == [1, 2, 1, 0.5]


def test_donors_are_not_pooled_unless_asked(respond):
    images = row_of_wells("A", 0.1) + row_of_wells("B", 0.4)
    layout = layout_of(A="drug,P1", B="drug,P2").replace("compound", "compound,Donor")
    respond(images, layout=layout, plots=True)
    assert column("curves", "Donor") == ["P1", "P2"]
    assert numbers("curves", "ec50") == pytest.approx([0.1, 0.4], rel=0.02)
    respond(images, "--by none", layout, plots=True)
    assert column("curves", "wells") == ["16"]
    assert [path.name for path in Path("out").glob("curve_*")] == ["curve_drug.svg"]


def test_vehicle_wells_are_the_zero_dose_of_every_compound(respond):
    respond(row_of_wells("A", 0.2), layout=layout_of(A="drug").replace("drug,0\n", "DMSO,0.1\n"))
    [curve] = rows_of("out/curves.csv")
    assert (curve["wells"], float(curve["ec50"])) == ("8", pytest.approx(0.2, rel=0.01))


@pytest.mark.parametrize("time", [0, 1, 2])
@pytest.mark.parametrize(
    ("problem", "change", "status"),
    [
        ("unreadable", unreadable, 3),
        ("unexplained", lambda image: replace(image, instances=(), unexplained=0.9), 0),
        ("missing", lambda image: None, 0),
    ],
)
def test_an_unknown_image_is_na_and_leaves_the_fit_alone(respond, time, problem, change, status):
    images = filter(None, changed(row_of_wells("A", 0.2), f"A04_t{time}", change))
    result = respond(images, expect=status, plots=time == 0)
    well, point = rows_of("out/wells.csv")[3], rows_of("out/timecourse.csv")[9 + time]
    assert (well["response"], well["status"]) == ("NA", f"{problem} image at time {time}")
    assert (point["area_px2"], point["fold"], point["status"]) == ("NA", "NA", problem)
    assert "A04" in result.err
    assert time or "A04 NA" in Path("out/wells.svg").read_text("utf-8")
    assert numbers("curves", "ec50") == pytest.approx([0.2], rel=0.02)


def test_a_long_series_is_drawn_across_one_unknown_image_and_says_so(respond):
    respond(changed(series("A01", range(1, 12)), "A01_t5", unreadable), "--skip-bad")
    assert numbers("wells", "response") == [60]
    assert column("wells", "status") == ["interpolated at time 5"]


def test_a_well_that_dies_is_zero_but_one_that_starts_empty_is_na(respond):
    respond(series("A01", [1, 0]) + series("A02", [0, 1]), "--readout fold")
    assert column("wells", "response") == ["0", "NA"]
    assert column("wells", "status") == ["ok", "empty at the first time point"]


def test_wells_on_one_side_only_are_named_and_not_fitted(respond):
    result = respond(row_of_wells("A", 0.2)[3:] + series("H12", [1, 5, 9]))
    assert "Not in plate.csv: well H12" in result.err and "no image: well A1" in result.err
    assert (column("wells", "dose")[-1], column("curves", "wells")) == ("NA", ["7"])


@pytest.mark.parametrize("twin", ["A01_t1_again", "A01_t01", "A1_t1", "copy/A01_t1"])
def test_two_images_of_one_well_and_time_are_both_named(respond, twin):
    result = respond([*series("A01", [1, 2]), image(twin, [500])], expect=1)
    assert "A01_t1.png" in result.err and f"{twin}.png" in result.err
    assert not Path("out").exists()


def test_a_single_time_point_is_refused_with_a_remedy_that_works(respond):
    images = [each for each in row_of_wells("A", 0.2) if "_t2" in each.name]
    assert re.search("single time point.*--readout final", respond(images, expect=1).err)
    respond(images, "--readout final", plots=True)
    assert numbers("curves", "ec50") == pytest.approx([0.2], rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--control Z9", "neither a well that has images nor a value"),
        ("--by donor", "neither the layout nor --pattern has it"),
        ("--layout none.csv", "no such file"),
        ("--organoids followed --quantity count", "measures growth in area"),
    ],
)
def test_a_wrong_option_is_explained(respond, options, message):
    assert message in respond(series("A01", [1, 2]), options, expect=1).err


def test_tracks_bring_their_pattern_and_times_and_need_no_layout(respond, cli):
    track = f"track found.json {PATTERN} --interval 6h -o tracks.json"
    respond(series("A01", [1, 1.2, 1.4]), command=track)
    cli("response tracks.json -o out")
    assert numbers("timecourse", "time") == [0, 6, 12]
    assert numbers("wells", "response") == pytest.approx([14.4])


def test_a_name_stays_text_in_tables_plots_and_paths(respond):
    name = "=../<b>$x$ & 薬"
    respond(row_of_wells("A", 0.2), layout=layout_of(A=name), plots=True)
    [plot] = Path("out").glob("curve_*.svg")
    assert name in ET.parse(plot).getroot().itertext()
    assert column("curves", "compound") == [f"'{name}"]


def test_an_edited_table_is_replaced_only_by_force(respond):
    images = series("A01", [1, 2])
    respond(images)
    Path("out/wells.csv").write_text("my notes")
    assert "--force" in respond(images, expect=1).err
    assert Path("out/wells.csv").read_text() == "my notes"
    respond(images, "--force")
    assert numbers("wells", "response") == [1.5]


def missing(images, **lost):
    """Without the first so many finds of each named image."""
    for name, count in lost.items():
        images = changed(images, name, lambda i, n=count: replace(i, instances=i.instances[n:]))
    return images


@pytest.fixture
def flickering():
    plate = row_of_wells("A", 0.2, frames=4, areas=range(300, 700, 20))
    return missing(plate, A02_t0=3, A04_t1=4, A05_t2=3, A06_t3=3, A07_t1=2)


def test_finds_that_come_and_go_do_not_shake_the_curves(respond, flickering):
    true = [3 + 1.5 * dose / (dose + 0.2) for dose in DOSES]
    assert "--organoids all" in respond(flickering).err
    assert numbers("wells", "response") == pytest.approx(true, rel=0.002)
    assert set(column("wells", "organoids")) == {"followed"}
    respond(flickering, "--organoids all")
    assert numbers("wells", "response") != pytest.approx(true, rel=0.05)


@pytest.mark.parametrize(
    "dead",
    [{"A08_t2": 4, "A08_t3": 8}, {"A08_t3": 20}, {f"A0{well}_t3": 3 for well in (3, 4, 5, 7, 8)}],
    ids=["many in one well", "all in one well", "a few in many wells"],
)
def test_organoids_that_die_are_not_put_down_to_the_model(respond, flickering, dead):
    respond(missing(flickering, **dead), "--readout fold")
    assert set(column("wells", "organoids")) == {"all"}
    totals = np.divide(numbers("wells", "last_area_px2"), numbers("wells", "first_area_px2"))
    assert numbers("wells", "response") == pytest.approx(totals)


def test_labels_are_followed_only_if_asked(respond, flickering):
    labels = [each.labeled(each.instances) for each in missing(flickering, A08_t3=20)]
    respond(labels[:-4])
    assert set(column("wells", "organoids")) == {"all"}
    respond(labels, "--organoids followed")
    assert column("wells", "status") == ["ok"] * 7 + ["too few organoids followed"]
    assert numbers("curves", "ec50") == pytest.approx([0.2], rel=0.02)

import json

import numpy as np
import PIL.Image
import pytest

import orgatk
from orgatk.formats.datasets import write_dataset
from tests.helpers import load_json, save_json, save_picture
from tests.tracking.plates import BYSTANDERS, Disc, series

PATTERN = r"--pattern '(?P<well>[A-P]\d+)_t(?P<time>\d+)'"
FADING = [[*BYSTANDERS, Disc("one", 300 + 300j, 20, score)] for score in (0.9, 0.2, 0.9)]


def save_masks(folder, *names):
    """Another tool's label images, which number two squares anew in each frame."""
    folder.mkdir()
    for frame, name in enumerate(names):
        labels = np.zeros((90, 120), np.uint16)
        labels[10:20, 10:20], labels[40:60, 50:70] = (1, 2) if frame % 2 else (2, 1)
        PIL.Image.fromarray(np.roll(labels, 12 * frame, axis=1)).save(folder / f"{name}.png")


def test_another_tools_masks_are_tracked_and_keep_their_ids(cli, tmp_path):
    save_masks(tmp_path / "masks", "A1_t0", "A1_t1", "A1_t2")
    cli("convert masks --from labels -o found.json")
    cli(f"track found.json {PATTERN} --interval 10min -o tracks.json")
    found, tracks = (load_json(tmp_path / name) for name in ("found.json", "tracks.json"))
    assert [image["time"] for image in tracks["images"]] == [0, 10, 20]
    assert len({(each["area"], each.pop("track_id")) for each in tracks["annotations"]}) == 2
    assert tracks["annotations"] == found["annotations"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("A1_t0", "A1_t1", "A1_t01"), "both A1 at time 1"),
        (("A1_t0", "A2_t0"), "single time point"),
    ],
)
def test_what_is_no_time_lapse_writes_no_tracks(cli, tmp_path, names, message):
    save_masks(tmp_path / "masks", *names)
    cli("convert masks --from labels -o found.json")
    assert message in cli(f"track found.json {PATTERN} -o tracks.json", expect=1).err
    assert not (tmp_path / "tracks.json").exists()


def test_another_tools_scores_mend_tracks_under_min_score(cli, tmp_path):
    write_dataset(series(FADING), path := tmp_path / "found.json")
    save_json(path, load_json(path) | {"info": {}})
    cli(f"track found.json {PATTERN} --min-score 0.5 -o tracks.json")
    annotations = load_json(tmp_path / "tracks.json")["annotations"]
    assert [each["score"] for each in annotations if each.get("mended")] == [0.2]
    assert [len(frame) for frame in orgatk.read("tracks.json")] == [6, 6, 6]


def test_simulated_images_are_tracked_through_the_built_in_model_and_scored(cli):
    cli("simulate -o plate -n 1 --frames 3 --shift 25 --objects 8")
    cli("predict plate/images -o found.json")
    cli(f"track found.json {PATTERN} -o tracks.json")
    scores = json.loads(cli("eval plate/all.json tracks.json --json").out)
    assert scores["link_f1"] > 85 and scores["one_id"] > 70
    assert "Link F1" in cli("eval plate/all.json tracks.json").out
    assert "Link F1" not in cli("eval plate/all.json found.json").out


def test_python_tracks_as_the_command_does(cli, tmp_path):
    write_dataset(series(FADING), tmp_path / "found.json")
    cli("track found.json -o tracks.json")
    frames = orgatk.track(orgatk.read("found.json", min_score=0.1), times=[0, 1, 3])
    expected = [frame.track_ids.tolist() for frame in orgatk.read("tracks.json")]
    assert [frame.track_ids.tolist() for frame in frames] == expected == [[1, 2, 3, 4, 5, 6]] * 3


def test_stacks_are_one_series_whichever_plane_each_begins_with(cli, tmp_path):
    for name in "A1_t0_z1", "A1_t0_z2", "A1_t1_z2", "A1_t1_z3":
        save_picture(tmp_path / "plate" / f"{name}.png", (64, 64))
    cli(r"predict plate --pattern '(?P<well>A1)_t(?P<time>\d)_z(?P<z>\d)' -o found.json")
    cli("track found.json -o tracks.json")
    assert [image["series"] for image in load_json(tmp_path / "tracks.json")["images"]] == [
        "A1"
    ] * 2

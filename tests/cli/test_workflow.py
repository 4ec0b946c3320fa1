"""The commands of docs/workflow.md, with the simulator's truth standing in for a person."""

import re
from pathlib import Path

import tifffile

from orgatk.formats.datasets import read_dataset
from orgatk.formats.tools import isat
from orgatk.formats.tools.sheet import Draft, Outline
from orgatk.models.header import read_header
from tests.helpers import load_json, save_json
from tests.pages import commands_of, rows_of


def label_the_picks(truth):
    for row in rows_of("to-label/picked.csv")[:3]:
        image = truth[row["source"]]
        outlines = [Outline(i.mask, id=n) for n, i in enumerate(image.objects, 1)]
        draft = Draft(outlines, (image.height, image.width), row["file"], ["organoid"], "")
        Path("to-label", row["file"]).with_suffix(".json").write_bytes(isat.write(draft))


def correct_one_file():
    path = Path("to-correct/day6_A02.json")
    document = load_json(path)
    save_json(path, document | {"objects": document["objects"][1:]})


def test_a_newcomer_can_follow_the_page(cli, project):
    names = [f"day{day}/A0{well}.tif" for day in (0, 6) for well in (1, 2, 3)]
    truth = dict(zip(names, read_dataset(project / "test.json").images, strict=False))
    for name, image in truth.items():
        Path("plates", name).parent.mkdir(parents=True, exist_ok=True)
        calibration = {"resolution": (0.5, 0.5), "metadata": {"unit": "um"}}
        tifffile.imwrite(
            f"plates/{name}", image.read().astype("u2") * 16, imagej=True, **calibration
        )

    for line in commands_of("workflow.md"):
        if line.startswith("convert to-label"):
            label_the_picks(truth)
        if line.startswith("convert to-correct"):
            correct_one_file()
        if line.startswith("run"):
            line += f" --init {project}/teacher.safetensors"
        cli(re.sub(r"--minutes \d+", "--steps 2", line))

    organoids, wells = rows_of("organoids.csv"), rows_of("wells.csv")
    assert len(wells) == 6 and sum(int(well["count"]) for well in wells) == len(organoids) > 15
    found = load_json(Path("found.json"))["annotations"]
    assert [(int(o["id"]), float(o["area_um2"])) for o in organoids] == [
        (annotation["id"], 4 * annotation["area"]) for annotation in found
    ]
    assert read_header(Path("better.safetensors"), "segmenter")["notes"]["images"]["real"] == 4

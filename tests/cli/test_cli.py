"""The contract that every command keeps, and the pipeline as users type it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from orgatk.formats.datasets import read_dataset
from orgatk.models.header import read_header
from tests.helpers import coco_document, load_json, save_json

# Each command that reads a data set, with {data} in its place.
READERS = [
    "convert {data} -o out.json",
    "split {data} -o out",
    "train-teacher {data} --steps 1 -o out.safetensors",
    "train-student {data} --steps 1 -o out.safetensors",
    "train-gan {data} --steps 1 -o out.safetensors",
    "pseudo {data} --model {p}/teacher.safetensors -o out.json",
    "predict {data} --model {p}/teacher.safetensors -o out.json",
    "unmix {data} --model {p}/teacher.safetensors -o out.json",
    "contours {data} -o out.h5",
    "augment {data} -o out.json",
    "synth {data} --model {p}/gan.safetensors -o out.h5",
    "fid {p}/test.json {data}",
    "eval {data} --model {p}/teacher.safetensors",
    "run {data} --steps 1 -o out",
    "pick {data} -o out",
    "measure {data} -o out.csv",
    "report {data} -o out.html",
    "merge {data} -o out.json",
]


def readers(without=()):
    lines = [line for line in READERS if line.split()[0] not in without]
    return pytest.mark.parametrize("line", lines, ids=lambda line: line.split()[0])


def refusal(cli, line):
    """The one line of error from a command that must fail and write nothing."""
    before = set(Path().rglob("*"))
    result = cli(line, expect=1)
    assert set(Path().rglob("*")) == before and not result.out
    assert result.err.splitlines()[-1].startswith("error: ")
    return result.err.splitlines()[-1]


@readers()
def test_a_missing_file_is_named(cli, project, line):
    assert "gone.json: no such file" in refusal(cli, line.format(data="gone.json", p=project))


@readers()
@pytest.mark.parametrize("name", ["labeled.json", "contours.h5"])
def test_a_truncated_file_is_named(cli, project, line, name):
    Path(name).write_bytes((project / name).read_bytes()[:2000])
    assert f"{name} is truncated" in refusal(cli, line.format(data=name, p=project))


@readers(without=["convert", "split", "train-gan", "fid", "measure", "merge"])
def test_a_missing_image_is_named(cli, project, line):
    save_json(Path("a.json"), coco_document())
    assert "a.png: no such image" in refusal(cli, line.format(data="a.json", p=project))


@readers(without=["convert", "pseudo", "predict", "fid", "pick", "merge"])
def test_no_labels_are_refused(cli, project, line):
    assert "no labels" in refusal(cli, line.format(data=project / "unlabeled.json", p=project))


@readers(
    without=["convert", "split", "contours", "train-gan", "augment", "synth", "measure", "merge"]
)
def test_moved_outlines_are_never_paired_with_real_images(cli, project, line):
    cli(f"augment {project}/labeled.json --strategy T -o moved.json")
    assert "no longer match" in refusal(cli, line.format(data="moved.json", p=project))


@readers(without=["train-gan", "fid", "eval", "pick"])
def test_an_output_that_cannot_be_written_is_refused(cli, project, line):
    Path("file").touch()
    line = line.format(data=project / "labeled.json", p=project).replace("-o ", "-o file/")
    assert "Cannot write" in refusal(cli, line)


def test_the_wrong_kind_of_model_is_named(cli, project):
    Path("cut.safetensors").write_bytes((project / "teacher.safetensors").read_bytes()[:-9])
    for command, model, cause in [
        ("predict", project / "gan.safetensors", "is a generator, not a segmenter"),
        ("synth", project / "teacher.safetensors", "is a segmenter, not a generator"),
        ("predict", "cut.safetensors", "truncated"),
    ]:
        assert cause in refusal(cli, f"{command} {project}/test.json --model {model} -o out.h5")


def test_a_teacher_that_finds_nothing_is_an_error(cli, project):
    line = f"pseudo {project}/test.json --model {project}/teacher.safetensors --box-threshold 1"
    assert "found nothing" in refusal(cli, f"{line} -o out.json")


def test_inputs_and_other_tools_labels_are_not_written_over(cli, project):
    save_json(Path("a.json"), coco_document())
    assert "is an input" in refusal(cli, "convert a.json -o ./a.json")
    assert "another tool's labels" in refusal(cli, f"convert {project}/test.json -o a.json")


def test_a_broken_image_does_not_stop_a_plate(cli, project):
    Path("plate").mkdir()
    shutil.copy(project / "images/00000.png", "plate/A01.png")
    Path("plate/A02.png").write_bytes(Path("plate/A01.png").read_bytes()[:500])
    result = cli(f"predict plate --model {project}/teacher.safetensors", expect=3)
    assert [image["status"] for image in json.loads(result.out)["images"]] == [
        "predicted",
        "unreadable",
    ]
    assert "A02.png" in result.err


def test_unmix_needs_only_its_file_and_refuses_a_changed_model(cli, project, monkeypatch):
    Path("lab").mkdir()
    shutil.copy(project / "teacher.safetensors", "lab")
    cli(f"pseudo {project}/test.json --model lab/teacher.safetensors -o lab/pseudo.json")
    shutil.move("lab", "moved")
    with monkeypatch.context() as terminal:
        terminal.setattr(sys.stdout, "isatty", lambda: True)
        assert "Judged" in cli("unmix moved/pseudo.json").err
    assert read_dataset(Path("moved/pseudo.unmixed.json")).objects
    shutil.copy(project / "gan.safetensors", "moved/teacher.safetensors")
    assert "has changed" in refusal(cli, "unmix moved/pseudo.json")


def test_augment_pipes_into_synth(cli, project):
    moved = cli(f"augment {project}/pseudo.json --strategy SRT").out
    cli(f"synth - --model {project}/gan.safetensors -o drawn.json", stdin=moved)
    drawn = load_json(Path("drawn.json"))
    assert [a["segmentation"] for a in drawn["annotations"]] == [
        a["segmentation"] for a in json.loads(moved)["annotations"]
    ]
    assert all(Path(image["file_name"]).is_file() for image in drawn["images"])


def test_eval_warns_of_images_that_the_model_trained_on(cli, project):
    model = f"--model {project}/teacher.safetensors"
    assert "trained on" in cli(f"eval {project}/labeled.json {model}").err
    assert "trained on" not in cli(f"eval {project}/test.json {model}").err


def test_run_chains_every_stage_and_keeps_held_out_pictures_out(cli, project):
    test, unlabeled = (
        read_dataset(project / name).images for name in ("test.json", "unlabeled.json")
    )
    Path("plate").mkdir()
    shutil.copy(project / test[0].name, "plate/renamed.png")
    for image in unlabeled[:2]:
        shutil.copy(project / image.name, "plate")
    start = f"--init {project}/teacher.safetensors --steps 2"
    result = cli(
        f"run {project}/labeled.json --unlabeled plate --test {project}/test.json {start} -o run"
    )

    names = [image["file_name"] for image in load_json(Path("run/pseudo.json"))["images"]]
    assert names == [Path(image.name).name for image in unlabeled[:2]]
    notes = read_header(Path("run/student.safetensors"), "segmenter")["notes"]
    assert min(notes["images"].values()) > 0 and notes["relabeled"] > 0
    assert [line.split()[0] for line in result.out.splitlines()[1:3]] == [
        "teacher.safetensors",
        "student.safetensors",
    ]
    assert Path("run/outlines.png").exists()


def test_run_refuses_a_test_set_that_it_would_train_on(cli, project):
    assert "in both" in refusal(cli, f"run {project}/all.json --test {project}/test.json -o run")


def test_the_printed_script_keeps_names_as_text_and_shares_out_the_time(cli):
    script = cli(
        "run 'a $(touch hit).json' --unlabeled 'my plates' --minutes 30 -o run --print-script"
    ).out
    Path("orgatk").write_text("#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
    Path("orgatk").chmod(0o755)
    shell = subprocess.run(
        ["/bin/sh", "-c", script], env={"PATH": "."}, capture_output=True, text=True, check=True
    )
    words = shell.stdout.splitlines()
    assert "a $(touch hit).json" in words and "my plates" in words and not Path("hit").exists()
    assert 25 < sum(float(words[n + 1]) for n, word in enumerate(words) if word == "--minutes") < 30


def test_commands_with_no_network_in_them_never_import_torch(tmp_path):
    lines = [
        "--help",
        "simulate -o . -n 5 --size 64",
        "convert all.json -o all.h5",
        "split all.h5 -o parts",
        "contours all.json -o contours.h5",
        "augment all.json -o moved.json",
        "eval all.json all.h5",
        "measure all.json -o all.csv",
        "report all.json -o all.html",
        "merge labeled.json test.json -o both.json",
        "run all.json -o run --print-script",
    ]
    program = (
        "import sys; from orgatk.cli.app import invoke\n"
        f"assert not any(invoke(line.split()) for line in {lines})\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_a_closed_pipe_ends_quietly(project):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "orgatk", "convert", project / "all.json"]
    stderr = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, text=True).stderr
    os.close(write_end)
    assert "Read" in stderr and "rror" not in stderr


def test_images_that_the_labels_only_list_are_still_pseudo_labelled(cli, project):
    document = load_json(project / "test.json")
    waiting = document["images"][0] | {"status": "unlabeled"}
    document["images"][0] = waiting
    document["annotations"] = [a for a in document["annotations"] if a["image_id"] != waiting["id"]]
    save_json(Path("mixed.json"), document)
    line = f"pseudo mixed.json --exclude mixed.json --model {project}/teacher.safetensors"
    assert [image["id"] for image in json.loads(cli(line).out)["images"]] == [waiting["id"]]

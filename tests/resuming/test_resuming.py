"""Work that is stopped carries on, and finished work is kept."""

import csv
import errno
import shutil
import signal
import time
from pathlib import Path

import pytest
import safetensors.torch
import torch

from orgatk.formats.datasets import read_dataset
from orgatk.inference import engine
from orgatk.models.model_file import load_segmenter
from orgatk.resuming import journal
from orgatk.synthesis.painter import Painter
from orgatk.training import loop
from orgatk.training.options import TrainingOptions
from orgatk.training.schedule import Limit
from orgatk.training.teacher import train_teacher
from tests.helpers import SMALL, load_json

TRAININGS = [
    "train-teacher {0}/labeled.json",
    "train-gan {0}/contours.h5",
    "train-student {0}/labeled.json --teacher {0}/teacher.safetensors --pseudo {0}/pseudo.json "
    "--synthetic {0}/synth.h5 --gan {0}/gan.safetensors",
]


@pytest.fixture
def at_call(monkeypatch):
    """Does something just before one call of a function. Returns the list of its calls."""

    def arrange(owner, name, number, action):
        original, calls = getattr(owner, name), []

        def counted(*arguments):
            calls.append(arguments)
            if len(calls) == number:
                action(*arguments)
            return original(*arguments)

        monkeypatch.setattr(owner, name, counted)
        return calls

    return arrange


def terminate(*_):
    signal.raise_signal(signal.SIGTERM)


def interrupt(*_):
    raise KeyboardInterrupt


def same_weights(*paths):
    first, second = map(safetensors.torch.load_file, paths)
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("line", TRAININGS, ids=lambda line: line.split()[0])
def test_stopped_and_resumed_equals_never_stopped(cli, project, at_call, line):
    line = f"{line.format(project)} --steps 5"
    cli(f"{line} -o whole.safetensors")
    steps = at_call(loop, "_take", 3, terminate)
    cli(f"{line} -o parts.safetensors", expect=143)
    assert not Path("parts.safetensors").exists()
    assert "other inputs" in cli(f"{line} --seed 1 -o parts.safetensors", expect=1).err
    cli(f"{line} -o parts.safetensors")
    assert len(steps) == 5 and same_weights("whole.safetensors", "parts.safetensors")
    rows = list(csv.DictReader(Path("parts.log.csv").read_text().splitlines()))
    assert [row["step"] for row in rows] == list("12345") and float(rows[0]["loss"]) != 0
    assert not list(Path().glob(".*"))


def test_the_clock_saves_against_a_crash(cli, project, at_call, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop, "TRAINING_PER_SAVING", 0)
    at_call(loop, "_take", 3, interrupt)
    line = f"train-gan {project}/contours.h5 --steps 3 -o a.safetensors"
    cli(line, expect=130)
    assert "Resuming from step 2" in cli(line).err


def test_a_finished_model_is_replaced_only_by_force(cli, project):
    line = f"train-gan {project}/contours.h5 --steps 1 -o a.safetensors"
    cli(line)
    first = Path("a.safetensors").read_bytes()
    assert "is finished" in cli(line).err
    assert "--force" in cli(f"{line} --seed 1", expect=1).err
    assert Path("a.safetensors").read_bytes() == first
    cli(f"{line} --seed 1 --force")
    assert Path("a.safetensors").read_bytes() != first


def test_a_loss_that_is_not_a_number_leaves_the_last_good_weights(cli, project, at_call):
    def spoil(step, *_):
        next(step.learner.slow_parameters()).data.fill_(torch.nan)

    at_call(loop, "_take", 2, spoil)
    result = cli(f"train-teacher {project}/labeled.json --steps 5 -o a.safetensors", expect=1)
    assert "not a number at step 2" in result.err and not Path("a.safetensors").exists()
    kept = load_segmenter(Path("a.last-good.safetensors"))
    assert all(weights.isfinite().all() for weights in kept.state_dict().values())


@pytest.mark.parametrize("command", ["predict", "pseudo"])
def test_labelling_resumes_but_redoes_a_changed_image(cli, project, at_call, monkeypatch, command):
    monkeypatch.setattr(engine, "CPU_PIXELS_PER_BATCH", 1)
    shutil.copytree(project / "images", "plate", ignore=lambda _, names: sorted(names)[6:])
    line = f"{command} plate --model {project}/teacher.safetensors --device cpu"
    read = at_call(engine, "tiles_of", 5, interrupt)
    cli(f"{line} -o parts.json", expect=130)
    shutil.copy(project / "images/00020.png", Path("plate", read[0][0].name))
    cli(f"{line} -o parts.json")
    assert len(read) == 5 + 3
    cli(f"{line} -o whole.json")
    parts, whole = (load_json(Path(f"{name}.json"))["annotations"] for name in ("parts", "whole"))
    assert parts == whole and not list(Path().glob(".*"))


def test_other_settings_do_not_resume(cli, project, at_call, monkeypatch):
    monkeypatch.setattr(engine, "CPU_PIXELS_PER_BATCH", 1)
    line = (
        f"predict {project}/test.json --model {project}/teacher.safetensors -o a.json --device cpu"
    )
    at_call(engine, "tiles_of", 4, interrupt)
    cli(f"{line} --min-score 1", expect=130)
    cli(line)
    document = load_json(Path("a.json"))
    assert len({a["image_id"] for a in document["annotations"]}) == len(document["images"])


def test_synth_resumes_after_a_full_disk(cli, project, at_call, monkeypatch):
    monkeypatch.setattr(journal, "SECONDS_BETWEEN_SAVES", 0)

    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    line = f"synth {project}/labeled.json --model {project}/gan.safetensors --limit 5 -o a.h5"
    painted = at_call(Painter, "paint", 4, fill_the_disk)
    assert "Make room" in cli(line, expect=1).err and not Path("a.h5").exists()
    cli(line)
    assert len(painted) == 4 + 2


def test_run_redoes_only_what_has_changed_and_keeps_the_old_model(cli, project):
    def stages(options=""):
        line = f"run {project}/test.json --init {project}/teacher.safetensors --steps 1 -o run"
        lines = cli(f"{line} {options}").err.splitlines()
        return [line.split()[2] for line in lines if line.startswith("$ ")]

    assert len(stages()) == 6 and stages() == []
    student = Path("run/student.safetensors").read_bytes()
    assert stages("--strategy T") == ["augment", "synth", "train-student"]
    assert [p.read_bytes() for p in Path("run/replaced").glob("*/*.safetensors")] == [student]


def test_a_stopped_forced_run_carries_on_and_a_finished_one_starts_again(cli, project, at_call):
    line = f"run {project}/test.json --steps 1 --force -o run"
    at_call(Painter, "remember_lighting", 1, interrupt)
    cli(line, expect=130)
    assert "Skipping train-teacher" in cli(line).err
    assert "Skipping" not in cli(line).err


def test_time_that_checks_have_used_up_is_not_taken_from_training(project, log):
    limit = Limit(minutes=0.06, started=time.monotonic() - 60)
    teacher = train_teacher(read_dataset(project / "test.json"), TrainingOptions(SMALL, limit))
    assert "will run over" in log.text and loop._seconds_to_train(limit, "") == pytest.approx(1.8)
    assert teacher.card.training.steps >= 1

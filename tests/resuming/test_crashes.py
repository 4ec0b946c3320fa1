"""SIGKILL and a full disk, in real processes: every output is whole or absent."""

import multiprocessing
import os
import random
import resource
import signal
import sys
from pathlib import Path

import pytest
import safetensors.torch

from orgatk.cli.app import invoke
from orgatk.formats.datasets import read_dataset
from orgatk.launch import command_line
from orgatk.outputs.atomic import locked
from orgatk.training import loop

STAGES = (
    *("train-teacher", "pseudo", "unmix", "contours"),
    *("train-gan", "augment", "synth", "train-student"),
)
FILE_EVENTS = {"open", "os.rename", "os.remove", "sqlite3.connect"}

# Each child is forked from one server that has imported torch, so that it starts at once.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["orgatk.models.maskrcnn.network", "orgatk.training.student", "scipy.optimize", "pytest"]
)


def child(folder, words, kill_at, file_limit):
    """`kill_at` is a stage, and how many of its dealings with the output folder it gets."""
    os.chdir(folder)
    loop.SECONDS_BETWEEN_CHECKPOINTS = loop.TRAINING_PER_SAVING = 0
    stage, left = kill_at or ("", 0)

    def count_down(event, arguments):
        nonlocal left
        running = [*(command_line.get() or "").split(), "", ""][1]
        if event in FILE_EVENTS and "out/" in str(arguments[0]) and running in STAGES:
            left -= STAGES.index(running) >= STAGES.index(stage)
            if left < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    if kill_at:
        sys.addaudithook(count_down)
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    sys.exit(invoke(words))


def status_of(line, kill_at=None, file_limit=None):
    process = PROCESSES.Process(target=child, args=(Path.cwd(), line.split(), kill_at, file_limit))
    process.start()
    process.join()
    return process.exitcode


def assert_all_whole():
    for path in Path("out").glob("[!.]*"):
        if path.suffix == ".safetensors":
            assert safetensors.torch.load_file(path)
        elif path.suffix != ".csv":
            assert read_dataset(path).objects


@pytest.fixture
def run(cli, project):
    cli(f"split {project}/test.json --labeled 0.4 -o .")
    start = f"--init {project}/teacher.safetensors --steps 2 --device cpu"
    return f"run labeled.json --unlabeled unlabeled.json {start} -o out"


def test_twenty_kills_lose_nothing(run):
    rng = random.Random(0)
    moments = sorted((turn % len(STAGES), rng.randrange(9)) for turn in range(20))
    for stage, events in moments:
        assert status_of(run, kill_at=(STAGES[stage], events)) == -signal.SIGKILL
        assert_all_whole()
    assert status_of(run) == 0 == status_of(run.replace("-o out", "-o calm"))
    ours, calm = (safetensors.torch.load_file(f"{f}/student.safetensors") for f in ("out", "calm"))
    assert all(ours[name].equal(calm[name]) for name in calm)
    assert [path.name for path in Path("out").glob(".*")] == [".stages.json"]


@pytest.mark.parametrize(
    "line",
    [
        "convert {0}/all.json -o out/a.h5",
        "convert {0}/all.json -o out/a.json",
        "synth {0}/pseudo.json --model {0}/gan.safetensors -o out/a.h5",
        "predict {0}/test.json --model {0}/teacher.safetensors -o out/a.json",
        "train-gan {0}/contours.h5 --steps 2 -o out/a.safetensors",
    ],
    ids=lambda line: line.split()[0] + line[line.rindex(".") :],
)
def test_a_full_disk_leaves_no_part_of_a_file(cli, project, line):
    line = line.format(project)
    assert status_of(line, file_limit=5000) == 1
    assert not list(Path("out").glob("a.*"))
    cli(line)
    assert_all_whole()


def test_a_second_command_cannot_write_the_same_output(cli, project):
    with locked(Path("a.json")):
        assert status_of(f"convert {project}/all.json -o a.json") == 1
    assert not Path("a.json").exists()

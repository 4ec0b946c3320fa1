"""One simulated project, trained once, that the slower tests share."""

import io
import logging
import shlex
import sys
from dataclasses import dataclass

import hypothesis
import pytest

from orgatk.cli.app import invoke
from orgatk.models.model_file import load_segmenter

TEACHER_STEPS = 60

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "project" in item.fixturenames:
            item.add_marker("trains")


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process, in a folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")

    def run(line, stdin="", expect=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        result = Result(invoke(shlex.split(line)), *capsys.readouterr())
        assert expect in (None, result.status), result.err
        return result

    return run


@pytest.fixture
def log(caplog):
    logger = logging.getLogger("orgatk")
    logger.addHandler(caplog.handler)
    yield caplog
    logger.removeHandler(caplog.handler)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    lines = [
        "simulate -o {0} -n 30 --size 160 --objects 5",
        "split {0}/all.json --labeled 0.7 --test 0.25 -o {0}",
        f"train-teacher {{0}}/labeled.json --steps {TEACHER_STEPS} -o {{0}}/teacher.safetensors",
        "pseudo {0}/unlabeled.json --model {0}/teacher.safetensors -o {0}/pseudo.json",
        "contours {0}/labeled.json {0}/pseudo.json -o {0}/contours.h5",
        "train-gan {0}/contours.h5 --steps 100 -o {0}/gan.safetensors",
        "synth {0}/pseudo.json --model {0}/gan.safetensors -o {0}/synth.h5",
    ]
    for line in lines:
        assert invoke([word.format(folder) for word in line.split()]) == 0
    return folder


@pytest.fixture
def teacher(project):
    return load_segmenter(project / "teacher.safetensors")

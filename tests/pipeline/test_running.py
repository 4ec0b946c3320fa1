import itertools
from pathlib import Path

import pytest

from orgatk.formats.datasets import read_dataset
from orgatk.models.header import BACKBONES, read_card, read_header
from orgatk.pipeline import plan
from orgatk.presets import MOBILENET, PRESETS


@pytest.fixture
def clock(monkeypatch):
    """Time passes only as it is read, so the steps that fit do not depend on the machine."""
    ticks = itertools.count()
    for module in "training.loop", "training.schedule", "pipeline.running", "inference.pseudo":
        fake = type("time", (), {"monotonic": staticmethod(lambda: next(ticks))})
        monkeypatch.setattr(f"orgatk.{module}.time", fake)
    monkeypatch.setattr("orgatk.cli.run.time", fake)
    return fake.monotonic


@pytest.mark.trains
def test_run_fits_every_stage_into_its_minutes(cli, clock, monkeypatch):
    monkeypatch.setattr(plan, "SYNTHETIC_PER_MINUTE", 2)
    cli("simulate -o . -n 8 --size 96 --objects 3")
    cli("split all.json --labeled 0.25 --test 0.25 -o .")
    started = clock()
    cli("run labeled.json --unlabeled unlabeled.json --minutes 1 -o run")
    assert 50 < clock() - started < 70
    teacher, student = (
        read_card(Path(f"run/{name}.safetensors")).training for name in ("teacher", "student")
    )
    assert 5 < teacher.steps < 22 and "--minutes" in student.command
    assert len(read_dataset(Path("run/synth.h5")).images) == 2


@pytest.mark.trains
def test_the_fast_preset_trains_its_own_backbone_and_predicts(cli):
    cli("simulate -o . -n 2 --size 96 --objects 3")
    cli("train-teacher all.json --preset fast --steps 2 -o fast.safetensors")
    header = read_header(Path("fast.safetensors"), "segmenter")
    assert (header["config"]["backbone"], header["notes"]["preset"]) == (MOBILENET, "fast")
    cli("predict images --model fast.safetensors -o found.json")
    assert [image.status for image in read_dataset(Path("found.json")).images] == ["predicted"] * 2


def test_a_model_of_any_preset_can_be_opened_again():
    assert {preset.segmenter.backbone for preset in PRESETS.values()} <= set(BACKBONES)

"""The paths that depend on the hardware."""

import json
from pathlib import Path

import pytest
import torch

from orgatk.formats.datasets import read_dataset
from orgatk.inference.predict import predict_dataset
from orgatk.models import device
from orgatk.pipeline.evaluation import evaluate

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture
def bf16(monkeypatch):
    """Switches it on, emulated where the CPU lacks it."""
    return lambda wanted=True: monkeypatch.setattr(device, "has_bf16", lambda _: wanted)


def test_bf16_finds_what_fp32_finds(project, teacher, bf16):
    images = read_dataset(project / "test.json").sample(3)
    bf16(False)
    exact = predict_dataset(images, teacher)
    bf16()
    assert evaluate(exact, predict_dataset(images, teacher, 0.05)).scores["map"] > 95


def test_the_generator_trains_and_draws_in_bf16(cli, project, bf16):
    bf16()
    cli(
        f"train-gan {project}/contours.h5 --init {project}/gan.safetensors "
        "--steps 1 -o g.safetensors"
    )
    cli(f"synth {project}/test.json --model g.safetensors --limit 1 -o drawn.h5")
    [image] = read_dataset(Path("drawn.h5")).images
    assert image.read().std() > 3


def test_a_gpu_that_is_not_there_is_a_clear_error(cli, project):
    line = f"predict {project}/test.json --model {project}/teacher.safetensors --device cuda:99"
    assert "finds no GPU" in cli(line, expect=1).err


@needs_gpu
def test_the_whole_pipeline_learns_on_a_gpu(cli, project):
    data = f"{project}/labeled.json --unlabeled {project}/unlabeled.json"
    cli(f"run {data} --steps 200 --device cuda -o run")
    scores = cli(f"eval {project}/test.json --model run/student.safetensors --device cpu --json")
    assert json.loads(scores.out)["ap50"] > 85

"""The paths that depend on the hardware."""

import json
from pathlib import Path

import pytest
import timm
import torch

from orgatk.errors import OrgatkError
from orgatk.formats.datasets import read_dataset
from orgatk.inference.predict import predict_dataset
from orgatk.models import device
from orgatk.models.folding import folded
from orgatk.models.header import BACKBONES
from orgatk.pipeline.evaluation import evaluate
from tests.helpers import same_masks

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


@pytest.mark.parametrize(
    ("gpu", "usable"),
    [((6, 0), False), ((7, 0), False), ((7, 5), True), ((8, 9), True), ((13, 0), True)],
)
def test_a_gpu_needs_kernels_for_it(monkeypatch, gpu, usable):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_86", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: gpu)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "a GPU")
    choose = device.choose_device.__wrapped__
    assert choose("auto").type == ("cuda" if usable else "cpu")
    if not usable:
        with pytest.raises(OrgatkError, match="not built for"):
            choose("cuda")


def test_running_out_of_host_memory_is_a_clear_error(cli, project, monkeypatch):
    monkeypatch.setattr(
        "orgatk.inference.engine.stacked", lambda *_: torch.empty(1 << 60, dtype=torch.uint8)
    )
    assert "Out of memory" in cli(f"predict {project}/test.json", expect=1).err


@needs_gpu
def test_the_whole_pipeline_learns_on_a_gpu(cli, project):
    data = f"{project}/labeled.json --unlabeled {project}/unlabeled.json"
    cli(f"run {data} --steps 200 --device cuda -o run")
    scores = cli(f"eval {project}/test.json --model run/student.safetensors --device cpu --json")
    assert json.loads(scores.out)["ap50"] > 85


@needs_gpu
@pytest.mark.parametrize("architecture", ["maskrcnn", "diskmask"])
def test_a_gpu_finds_what_a_cpu_finds(cli, project, architecture):
    cli(f"train-teacher {project}/labeled.json --arch {architecture} --steps 200 -o a.safetensors")
    for name in "cpu", "cuda":
        cli(f"predict {project}/test.json --model a.safetensors --device {name} -o {name}.json")
    assert json.loads(cli("eval cpu.json cuda.json --json").out)["f1"] > 95


def test_a_cpu_without_bf16_is_not_given_an_emulation(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setattr(device, "has_bf16", device.has_bf16.__wrapped__)
    with device.fastest_precision(torch.device("cpu")):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32


def test_a_batch_that_does_not_fit_is_halved(project, teacher, monkeypatch):
    def encode(model, shading):
        if len(shading) > room:
            raise torch.OutOfMemoryError
        return whole_encode(model, shading)

    images, whole_encode = read_dataset(project / "test.json").sample(5), type(teacher).encode
    expected, room = predict_dataset(images, teacher), 2
    monkeypatch.setattr(type(teacher), "encode", encode)
    assert same_masks(predict_dataset(images, teacher).objects, expected.objects)
    room = 0
    with pytest.raises(OrgatkError, match="too little free memory"):
        predict_dataset(images, teacher)


@pytest.mark.parametrize("name", BACKBONES)
def test_folding_changes_no_result(name):
    torch.manual_seed(0)
    trunk = timm.create_model(name, in_chans=1, num_classes=0).eval()
    for key, values in trunk.state_dict().items():
        if values.ndim == 1:
            values.uniform_(*((0.5, 1) if key.endswith(("weight", "var")) else (-0.2, 0.2)))
    pixels = torch.randn(1, 1, 32, 32)
    torch.testing.assert_close(folded(trunk)(pixels), trunk(pixels), rtol=1e-3, atol=1e-3)

"""Day one: outlines with no labels, no download and no option."""

import csv
import io
import json
import shutil
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from orgatk import builtin
from orgatk.builtin import BUILTIN
from orgatk.data.dataset import Category, Instance
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.geometry.overlap import ious
from orgatk.inference.predict import predict_dataset
from orgatk.models.header import read_header
from orgatk.models.model_file import load_segmenter
from orgatk.pipeline.evaluation import evaluate
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.presets import FAST, PAPER
from orgatk.simulation.chance import mottle
from orgatk.simulation.scene import Request, Scene
from orgatk.sources.images import encode_png
from orgatk.training.options import TrainingOptions
from orgatk.training.schedule import Limit
from orgatk.training.start import suited
from orgatk.training.student import train_student
from tests.helpers import SMALL, dataset_of, load_json

UNSEEN = 10_001


@pytest.fixture
def model():
    return load_segmenter(BUILTIN)


@pytest.fixture
def plate(cli):
    write_dataset(simulate_dataset(4, Scene(160, 5), UNSEEN), Path("truth.json"))
    return read_dataset(Path("truth.json"))


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr("orgatk.models.pretrained.fetch", lambda name: pytest.fail(name))


def test_it_is_small():
    assert builtin.WEIGHTS.stat().st_size < 15e6


@pytest.mark.parametrize(
    "look",
    [
        {},
        {"morphology": "budded"},
        {"morphology": "loose"},
        {"morphology": "spheroid", "diameter": 90},
        {"optics": "oblique", "messy": True},
        {"optics": "phase"},
        {"optics": "fluorescence", "color": True},
    ],
    ids=str,
)
def test_it_finds_each_kind_of_organoid(model, look):
    truth = simulate_dataset(4, Request(256, overlap=0.1, **look).scene, UNSEEN)
    assert evaluate(truth, predict_dataset(truth, model)).scores["f1"] > 75


def test_of_sixty_specks_of_debris_hardly_any_is_counted(model):
    found = predict_dataset(simulate_dataset(6, Scene(objects=0), UNSEEN), model)
    assert len(found.objects) <= 4 and not any(image.is_unexplained for image in found.images)


def test_it_is_the_default_and_has_a_name(cli, plate, offline):
    cli("predict images -o found.json")
    assert json.loads(cli("eval truth.json found.json --json").out)["f1"] > 85
    assert "weights" not in Path("found.json").read_text()
    cli("predict images --model builtin -o named.json")
    assert (
        load_json(Path("found.json"))["annotations"] == load_json(Path("named.json"))["annotations"]
    )
    assert json.loads(cli("pseudo images").out)["annotations"]
    cli("unmix found.json -o unmixed.json")
    cli("eval truth.json --model builtin")
    cli("pick images -n 2 --model builtin -o picked")
    cli("train-teacher truth.json --init builtin --steps 1 -o a.safetensors")
    cli("train-student truth.json --teacher builtin --steps 1 -o b.safetensors")


def test_it_unmixes_another_tools_masks(cli, plate):
    def flattened(image):
        union = Mask.union([i.mask for i in image.objects]).within(0, 0, 160, 160)
        count, parts = cv2.connectedComponents(union.view(np.uint8))
        return image.labeled(Instance(Mask.trimmed(parts == n)) for n in range(1, count))

    write_dataset(plate.with_images(map(flattened, plate.images)), Path("merged.json"))
    cli("unmix merged.json -o split.json")
    before, after = (
        evaluate(plate, read_dataset(Path(f"{name}.json"))).scores for name in ("merged", "split")
    )
    assert after["f1"] > before["f1"] + 5


@pytest.mark.parametrize("damage", ["missing", "truncated", "one bit"])
def test_a_damaged_file_is_named(cli, plate, monkeypatch, damage):
    data, copy = bytearray(builtin.WEIGHTS.read_bytes()), Path("copy.safetensors")
    data[-9] ^= 1
    if damage != "missing":
        copy.write_bytes(data if damage == "one bit" else data[:1000])
    monkeypatch.setattr(builtin, "WEIGHTS", copy)
    for line in "predict images", "unmix truth.json", "train-teacher truth.json --steps 1":
        assert "Install orgatk again" in cli(line, expect=1).err


def test_default_training_starts_from_it_and_other_training_does_not(cli, plate, model):
    def distance(options):
        cli(f"train-teacher truth.json --steps 1 --force -o a.safetensors {options}")
        trained = load_segmenter(Path("a.safetensors"))
        return (trained.mask_head.masks.weight - model.mask_head.masks.weight).abs().max()

    assert distance("") < 0.01 < distance("--imagenet")
    assert "exists" in cli("train-teacher truth.json --steps 1 -o a.safetensors", expect=1).err
    assert not any(builtin.default_start(preset, False, None) for preset in (FAST, PAPER))
    assert "both" in cli("train-teacher truth.json --init builtin --imagenet", expect=1).err


def test_it_takes_any_categories_and_colours_and_still_finds_the_same(model):
    grey, colour = (simulate_dataset(1, Scene(160, 5, color=c), UNSEEN) for c in (False, True))
    kinds = Category(4, "live"), Category(9, "dead"), Category(11, "budded")
    [image] = colour.images
    labels = (replace(i, category=kinds[n % 3].id) for n, i in enumerate(image.instances))
    widened = suited(model, replace(dataset_of(image.labeled(labels)), categories=kinds))
    assert (widened.card.categories, widened.card.preprocessing.channels) == (kinds, 3)
    widened.config = model.config  # It is to score as the built-in model does.
    widened.card = replace(widened.card, threshold=model.card.threshold)
    before, after = (predict_dataset(grey, each) for each in (model, widened))
    iou = ious([i.mask for i in before.objects], [i.mask for i in after.objects])
    assert len(before.objects) == len(after.objects) > 0 and iou.max(1).min() > 0.97


def test_run_adapts_it_with_no_labels(cli, plate, offline):
    assert "LABELS, --unlabeled or both" in cli("run -o run", expect=2).err
    assert "no LABELS" in cli("run --unlabeled images --preset paper -o run", expect=2).err
    assert "--teacher builtin" in cli("run --unlabeled images -o run --print-script").out
    cli("run --unlabeled images --steps 5 -o run")
    assert read_header(Path("run/student.safetensors"), "segmenter")["notes"]["chosen"] == "student"
    assert json.loads(cli("eval truth.json --model run/student.safetensors --json").out)["f1"] > 85
    assert "Skipping train-student" in cli("run --unlabeled images --steps 5 -o run").err


def test_a_student_that_collapses_is_not_handed_back(plate, model):
    ruinous = replace(SMALL, training=replace(SMALL.training, learning_rate=0.5))
    options = TrainingOptions(ruinous, Limit(steps=4))
    kept = train_student(
        None, options, teacher=deepcopy(model), pseudo=predict_dataset(plate, model)
    )
    assert kept.card.training.chosen == "teacher" and kept.card.threshold == model.card.threshold
    assert all(map(torch.equal, kept.parameters(), model.parameters()))


def test_a_full_well_with_no_outlines_does_not_read_as_empty(cli, plate):
    mat = 160 - 90 * (mottle(np.random.default_rng(0), 256, 3, stretch=30) > 0.8)
    Path("wells").mkdir()
    shutil.copy("images/00000.png", "wells/A01.png")
    Path("wells/A02.png").write_bytes(encode_png(np.full((256, 256), 128, np.uint8)))
    Path("wells/A03.png").write_bytes(encode_png(mat.astype(np.uint8)))
    warning = cli("predict wells -o found.json").err
    assert "A03.png" in warning and "A02.png" not in warning and "A01.png" not in warning

    rows = list(csv.DictReader(io.StringIO(cli("measure found.json --per-image").out)))
    assert [row["status"] for row in rows] == ["counted", "counted", "unexplained"]
    assert [row["count"] for row in rows[1:]] == ["0", "NA"]
    assert [round(float(row["unexplained_share"])) for row in rows] == [0, 0, 1]
    wells = list(csv.DictReader(io.StringIO(cli("measure found.json --by well").out)))
    assert [row["unexplained_images"] for row in wells] == ["0", "0", "1"]
    cli("pick wells -n 1 --model builtin -o picked")
    assert Path("picked/A03.png").exists()


def test_the_share_grows_with_what_is_missed(model):
    field = simulate_dataset(1, Scene(256, 12), UNSEEN)
    [found] = predict_dataset(field, model).images
    model.card = replace(model.card, threshold=1)
    [missed] = predict_dataset(field, model, min_score=0.05).images
    assert found.unexplained < 0.3 and missed.is_unexplained

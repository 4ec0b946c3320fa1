import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest

import orgatk
from tests.helpers import table

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


@pytest.fixture(scope="module")
def model():
    return orgatk.Model.load(device="cpu")


@pytest.fixture(scope="module")
def truth():
    return orgatk.simulate(objects=8, seed=1)


def test_importing_and_measuring_need_no_torch_and_change_no_settings():
    script = """
import logging, sys, warnings, PIL.Image, orgatk
limit = PIL.Image.MAX_IMAGE_PIXELS
orgatk.Model, orgatk.train, orgatk.simulate(size=64).measure()
assert "torch" not in sys.modules
assert PIL.Image.MAX_IMAGE_PIXELS == limit and not logging.root.handlers
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_array_gives_what_the_commands_give_for_its_file(cli, truth):
    pixels, label_image = truth.pixels, truth.to_labels()
    model = orgatk.Model.load()
    found = model.predict(pixels)
    sure = found[found.scores > 0.9]
    assert sure.to_masks().shape == (len(sure), 256, 256) and sure.to_labels().max() == len(sure)
    assert len(model.unmix(pixels, label_image)) >= len(np.unique(label_image)) - 1

    PIL.Image.fromarray(pixels).save("a.png")
    cli("predict a.png -o found.json")
    [from_file] = orgatk.read("found.json")
    assert len(found) > 3 and np.array_equal(found.to_masks(), from_file.to_masks())
    assert np.array_equal(found.scores, from_file.scores)
    assert np.array_equal(found.boxes, model.predict("a.png").boxes)
    ours, theirs = (
        pd.DataFrame(found.measure(pixel_size=1.3)),
        table(cli, "found.json --pixel-size 1.3"),
    )
    for column in "area_um2", "mean_intensity", "score":
        assert ours[column].tolist() == pytest.approx([float(row[column]) for row in theirs])


@pytest.mark.trains
def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL))
    names = {}
    exec(re.sub(r"minutes=\d+", "steps=2", code), names)
    assert names["scores"]["f1"] > 60 and Path("ours.safetensors").exists()


def test_the_model_is_folded_once(model, truth, monkeypatch):
    model.predict(truth.pixels)
    monkeypatch.setattr("orgatk.models.folding.deepcopy", None)
    assert len(model.predict(truth.pixels))


def test_a_pictures_type_order_and_later_changes_do_not_matter(model, truth):
    expected, own = model.predict(truth.pixels), truth.pixels.copy()
    forms = (
        own.astype(">u2"),
        own.astype(float),
        np.asfortranarray(own),
        own[..., None],
        own.tolist(),
    )
    for form in *forms, PIL.Image.fromarray(own).convert("RGBA"):
        assert orgatk.score(expected, model.predict(form), min_score=0)["dice"] > 85
    found = model.predict(own)
    own[:] = 0
    assert np.array_equal(found.pixels, truth.pixels)


@pytest.mark.parametrize(
    ("pixels", "named"),
    [
        (np.zeros((3, 64, 64)), r"\(3, 64, 64\)"),
        (np.zeros((2, 64, 64, 3)), r"\(2, 64, 64, 3\)"),
        (np.zeros(64), r"\(64,\)"),
        (np.zeros((0, 64)), r"\(0, 64\)"),
        (np.zeros((64, 64), bool), "bool"),
        (np.zeros((64, 64), complex), "complex"),
        (np.full((64, 64), np.nan), "NaN"),
        (None, "NoneType"),
        ([[1, 2], [3]], "unequal"),
    ],
)
def test_a_bad_array_is_refused_by_its_shape_or_type(model, pixels, named):
    with pytest.raises(ValueError, match=named):
        model.predict(pixels)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda m, px: m.predict(px, pixel_size=0), "pixel_size"),
        (lambda m, px: m.predict(px, min_score=90), "min_score"),
        (lambda m, px: m.predict(px, diameter=1e6), "diameter"),
        (lambda m, px: m.unmix(px, np.ones((9, 9), int)), r"\(9, 9\)"),
        (lambda m, px: m.unmix(px, px / 255), "fractional"),
        (lambda m, px: orgatk.Model.load("none.safetensors"), "no such model"),
        (lambda m, px: orgatk.score([px], [px]), "from_labels"),
        (lambda m, px: orgatk.train(m.predict(px), steps=1), "a model's finds"),
        (lambda m, px: orgatk.train(orgatk.Instances.from_labels(px > 99), steps=1), "pixels"),
        (lambda m, px: orgatk.track([px]), "two frames"),
    ],
)
def test_a_bad_argument_is_named(model, truth, call, named):
    with pytest.raises(orgatk.OrgatkError, match=named):
        call(model, truth.pixels)


def test_indexing_and_empty_results_keep_their_shapes(model, truth):
    assert np.array_equal(truth[::-1].areas, truth.areas[::-1])
    assert [each.areas[0] for each in truth] == truth.areas.tolist()
    assert np.array_equal(truth[[0, -1]].to_masks(), truth.to_masks()[[0, -1]])
    for none in truth[truth.areas < 0], truth[[]], model.predict(np.zeros((256, 256))):
        assert (len(none), none.boxes.shape, none.to_masks().shape) == (0, (0, 4), (0, 256, 256))
        assert not none.to_labels().any() and pd.DataFrame(none.measure()).empty
    assert max(map(len, map(repr, (model, truth, truth.to_dataset())))) < 80


@pytest.mark.parametrize("name", ["a.json", "a.h5"])
def test_arrays_come_back_from_a_file_whole_and_labels_are_not_replaced(truth, tmp_path, name):
    deep, kinds = truth.pixels.astype(np.uint16) * 16, ["cyst", *["dense"] * (len(truth) - 1)]
    labelled = orgatk.Instances.from_masks(truth.to_masks(), deep, categories=kinds, pixel_size=2)
    orgatk.write([truth, labelled], tmp_path / name)
    plain, back = orgatk.read(tmp_path / name)
    assert np.array_equal(back.to_masks(), truth.to_masks()) and back.categories.tolist() == kinds
    assert np.array_equal(back.pixels, deep) and np.array_equal(plain.pixels, truth.pixels)
    assert back.measure()["area_um2"] == pytest.approx(4 * truth.areas)
    with pytest.raises(orgatk.OrgatkError, match="people's labels"):
        orgatk.write(truth, tmp_path / name)


def test_map_is_given_only_with_the_low_scoring_finds(model, truth, tmp_path):
    with_tail = model.predict(truth.pixels, min_score=0.05)
    assert orgatk.score(truth, with_tail)["map"] > 50
    assert orgatk.score(truth, model.predict(truth.pixels))["map"] is None
    orgatk.write(with_tail, tmp_path / "found.json")
    assert orgatk.score(truth, orgatk.read(tmp_path / "found.json"))["map"] is None
    assert orgatk.score(truth, orgatk.read(tmp_path / "found.json", min_score=0.05))["map"] > 50

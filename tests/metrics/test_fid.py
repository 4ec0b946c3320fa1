import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from pytorch_fid import fid_score

from orgatk.choices import STRATEGIES
from orgatk.metrics.distances import frechet_distance, kernel_distance
from tests.helpers import save_picture


@pytest.mark.parametrize("images", [12, 200])
def test_frechet_distance_equals_pytorch_fids(images, monkeypatch):
    # pytorch-fid passes `disp`, which newer SciPy has dropped.
    linalg = SimpleNamespace(sqrtm=lambda matrix, disp: (scipy.linalg.sqrtm(matrix), 0))
    monkeypatch.setattr(fid_score, "linalg", linalg)
    rng = np.random.default_rng(0)
    sets = rng.random((images, 32)), rng.normal(0.3, 0.5, (images + 5, 32))
    statistics = [part for each in sets for part in (each.mean(0), np.cov(each, rowvar=False))]
    expected = fid_score.calculate_frechet_distance(*statistics)
    assert frechet_distance(*sets) == pytest.approx(expected, rel=1e-5)


def test_kid_is_unbiased_on_small_sets_and_sees_a_shift():
    draws = np.random.default_rng(0).random((400, 2, 5, 8))
    assert np.mean([kernel_distance(a, b) for a, b in draws]) == pytest.approx(0, abs=0.01)
    assert np.mean([kernel_distance(a, b + 0.5) for a, b in draws]) > 1


def test_several_sets_in_one_call(cli, project):
    sets = "unlabeled.json", "labeled.json", "synth.h5", "pseudo.json"
    line = "fid " + " ".join(str(project / name) for name in sets)
    report = json.loads(cli(f"{line} --limit 3 --json").out)
    other, synthetic, same = report["results"]
    assert report["network"] == "inception-v3"
    assert same["fid"] == pytest.approx(0, abs=1e-3) and other["fid"] > 10
    assert (synthetic["delta_fid"], synthetic["verdict"]) == (0, "baseline")
    assert (other["delta_fid_interval"], other["verdict"]) == (None, "cannot tell")
    assert other["delta_fid"] == pytest.approx(100 * (other["fid"] / synthetic["fid"] - 1), 1e-4)


def test_the_sweep_ranks_all_eight_strategies(cli, project):
    line = f"fid {project}/unlabeled.json --sweep {project}/pseudo.json"
    line += f" --model {project}/gan.safetensors"
    results = json.loads(cli(f"{line} --limit 2 --json").out)["results"]
    fids = [result["fid"] for result in results]
    assert {result["name"] for result in results} == set(STRATEGIES)
    assert fids == sorted(set(fids))
    assert [result["name"] for result in results if result["delta_fid"] == 0] == ["none"]


def test_cached_features_are_not_used_for_a_changed_image(cli):
    def distance():
        result = cli("fid real other --json")
        return json.loads(result.out)["results"][0]["fid"], "from the cache" in result.err

    for seed, name in enumerate(["real/a.png", "real/b.png", "other/a.png", "other/b.png"]):
        save_picture(Path(name), (20 + seed, 30), seed)
    first, _ = distance()
    assert distance() == (first, True)
    save_picture(Path("real/a.png"), seed=9)
    changed, cached = distance()
    assert changed != first and not cached

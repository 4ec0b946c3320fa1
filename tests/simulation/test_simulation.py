from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from orgatk.choices import Morphology, Optics
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset
from orgatk.geometry.cover import overlapped_shares
from orgatk.simulation.microscope import Microscope
from orgatk.simulation.scene import Request, Scene
from orgatk.simulation.specimens import Tissue, organoid
from orgatk.simulation.well import draw_field
from tests.helpers import as_runs, dense


def drawn(request, seed=0):
    rng = np.random.default_rng(seed)
    pixels, truth = draw_field(replace(request.scene(rng), ghosts=0, specks=0), rng)
    return pixels, [instance.mask for instance in truth]


@pytest.mark.parametrize("optics", get_args(Optics))
@pytest.mark.parametrize("morphology", get_args(Morphology))
def test_the_detail_is_where_the_masks_are(morphology, optics):
    pixels, masks = drawn(Request(192, 6, morphology=morphology, optics=optics))
    steps = np.hypot(*np.gradient(pixels.astype(float)))
    covered = dense(Mask.union(masks), 192, 192)
    assert steps[covered].mean() > 1.5 * steps[~covered].mean()
    if optics in ("brightfield", "fluorescence"):
        assert (pixels[covered].mean() > pixels[~covered].mean()) == (optics == "fluorescence")


def test_organoids_overlap_in_colour_too():
    pixels, truth = draw_field(Scene(objects=15, color=True), np.random.default_rng(1))
    assert pixels.shape == (256, 256, 3)
    assert overlapped_shares(as_runs([instance.mask for instance in truth])).max() > 0.15


@pytest.mark.parametrize("radius", [5, 30, 150])
def test_a_mask_ends_at_its_rim(radius):
    rng = np.random.default_rng(0)
    ball = organoid(rng, "cystic", radius, Tissue(irregularity=0.001))
    patch, mask = Microscope(coherence=0.01).view(ball, 0, rng)
    dark = Mask.trimmed(patch < -0.12)
    assert dark.box == pytest.approx(mask.box, abs=1 + radius / 50)
    assert mask.diameter == pytest.approx(2 * radius, rel=0.08)


def test_a_ball_is_a_lens_on_one_side_of_focus():
    rng = np.random.default_rng(0)
    ball = organoid(rng, "dense", 15, Tissue(opacity=0.05, roughness=0, irregularity=0.001))
    patches = (Microscope(coherence=0.5).view(ball, side * 8, rng)[0] for side in (-1, 1))
    dim, bright = sorted(patch[len(patch) // 2, len(patch) // 2] for patch in patches)
    assert bright > dim + 0.25


def test_varied_fields_run_from_empty_to_crowded_and_follow_the_seed(cli):
    for folder in "ab":
        cli(f"simulate --varied -n 60 --size 128 -o {folder}")
    first, second = (read_dataset(Path(folder) / "all.json").images for folder in "ab")
    assert all((a.read() == b.read()).all() for a, b in zip(first, second, strict=True))
    counts = [len(image.objects) for image in first]
    assert min(counts) == 0 and max(counts) >= 10


def test_the_command_draws_what_is_asked_for(cli):
    cli("simulate -n 8 --diameter 80 --kind budded --optics fluorescence --color -o .")
    dataset = read_dataset(Path("all.json"))
    assert np.median([i.mask.diameter for i in dataset.objects]) == pytest.approx(70, abs=20)
    red, green, _ = dataset.images[0].read().mean((0, 1))
    assert green > 3 * red

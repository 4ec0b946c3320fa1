from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from orgatk.curation.points import blob_centres, with_points
from orgatk.data.dataset import Category, Instance
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.models.card import Card
from orgatk.models.diskmask.disks import MIN_RADIUS, Disks, kept_apart
from orgatk.models.header import read_header
from orgatk.pipeline.evaluation import evaluate
from orgatk.presets import DEFAULT
from orgatk.training.sampler import Sampler, Sources
from tests.helpers import dataset_of, dense, disc, image_of, square

CELLS_AND_NUCLEI = Category(1, "cell"), Category(2, "nucleus")


def cells_with_nuclei():
    cells = [Instance(disc(x, 30, 14)) for x in (18, 44)]
    merged = Mask.union([disc(26, 30, 6), disc(37, 30, 6)])
    nuclei = [Instance(mask, 2) for mask in (merged, disc(10, 30, 3))]
    return replace(dataset_of(image_of([]).labeled(cells + nuclei)), categories=CELLS_AND_NUCLEI)


def test_disks_shrink_where_they_would_touch():
    centres = torch.tensor([[10.0, 10], [20, 10], [90, 90], [10, 10]])
    assert Disks.around(centres, torch.tensor([0, 0, 0, 1]), 9).radii.tolist() == [5, 5, 9, 9]


def test_objects_that_share_a_centroid_get_distinct_points():
    points = kept_apart(torch.tensor([[30.0, 30], [30, 30], [60, 60]]), torch.zeros(3, dtype=int))
    assert torch.dist(points[0], points[1]) > 1.9 * MIN_RADIUS and points[2].tolist() == [60, 60]


def test_merged_nuclei_are_split_and_each_goes_to_a_cell():
    assert len(blob_centres(square(0, 0, 9))) == 1
    left, right = with_points(cells_with_nuclei(), "nucleus").objects
    assert sorted(x for x, _ in left.points) == pytest.approx([10.5, 26.5], abs=1)
    assert [x for x, _ in right.points] == pytest.approx([37.5], abs=1)


def test_fragments_under_four_pixels_are_removed():
    mask = Mask.union([square(0, 0, 2), square(9, 9, 1)])
    assert mask.without_fragments(4).box == (0, 0, 2, 2)


def test_elastic_deformation_and_curves_keep_masks_on_their_objects():
    mask = disc(64, 60, 25)
    pixels = np.where(dense(mask, 128, 128), 60, 200).astype(np.uint8)
    recipe = replace(DEFAULT.training, augmentations=("elastic", "curves"), made_overlaps=0)
    sampler = Sampler(Sources([image_of([mask], pixels=pixels)], [], []), Card(()), recipe)
    batch = sampler(np.random.default_rng(0))
    truths = batch.truths.seen_through(torch.tensor([[0.0, 0, 128, 128]] * 2), 128) > 0.5
    for truth, shading in zip(truths, batch.shading[:, 0], strict=True):
        dark = shading < (shading[truth].median() + shading[~truth].median()) / 2
        assert (dark & truth).sum() / (dark | truth).sum() > 0.93
        assert (truth.numpy() != dense(mask, 128, 128)).sum() > 100


def test_diskmask_learns_and_runs_through_the_pipeline(cli, project):
    cli(f"train-teacher {project}/labeled.json --arch diskmask --steps 100 -o disk.safetensors")
    cli(f"predict {project}/test.json --model disk.safetensors --min-score 0.05 -o found.json")
    found = read_dataset(Path("found.json"))
    assert evaluate(read_dataset(project / "test.json"), found).scores["ap50"] > 50
    assert "no unmixing heads" in cli("unmix found.json --model disk.safetensors", expect=1).err
    cli("unmix found.json -o unmixed.json")
    assert read_dataset(Path("unmixed.json")).made_with.path == Path("builtin")
    cli(f"unmix found.json --model {project}/teacher.safetensors")

    sources = f"{project}/test.json --unlabeled {project}/unlabeled.json"
    result = cli(f"run {sources} --init disk.safetensors --steps 2 -o run")
    assert "unmix stage is skipped" in result.err and not Path("run/unmixed.json").exists()
    assert read_header(Path("run/student.safetensors"), "segmenter")["architecture"] == "diskmask"


def test_points_come_from_another_category_for_diskmask_alone(cli):
    write_dataset(cells_with_nuclei(), Path("a.json"))
    line = "train-teacher a.json --steps 1 -o a.safetensors --points"
    assert "Only DiskMask" in cli(f"{line} nucleus", expect=1).err
    assert "'cell', 'nucleus'" in cli(f"{line} nuclei --arch diskmask", expect=1).err
    cli(f"{line} nucleus --arch diskmask --augment flip,elastic")
    assert read_header(Path("a.safetensors"), "segmenter")["card"]["categories"] == [[1, "cell"]]


def test_long_thin_labels_suggest_diskmask(cli):
    write_dataset(dataset_of(image_of([Mask(np.ones((4, 40), bool), 9, 9)])), Path("a.json"))
    assert "--arch diskmask" in cli("train-teacher a.json --steps 1 -o a.safetensors").err

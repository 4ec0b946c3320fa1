from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from orgatk.curation.flat import with_hidden_ignored
from orgatk.data.dataset import ORGANOID, Category, Instance
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset
from orgatk.geometry.overlap import ious
from orgatk.geometry.warp import translation, warp_mask
from orgatk.inference.predict import predict_dataset
from orgatk.models.card import Card
from orgatk.models.model_file import load_segmenter, save_segmenter
from orgatk.presets import PAPER
from orgatk.synthesis.painter import PaintedImage, load_painter
from orgatk.training.calibration import Trial, label_offset
from orgatk.training.choice import anchored, better_of, blended_if_no_worse
from orgatk.training.options import TrainingOptions
from orgatk.training.sampler import Sampler, Sources
from orgatk.training.schedule import Limit, ema_decay, rate_factor
from orgatk.training.student import StudentObjective, rebalanced, train_student
from orgatk.training.teacher import train_teacher
from tests.helpers import SMALL, dataset_of, dense, disc, image_of, same_masks, square


def options(steps, **others):
    return TrainingOptions(SMALL, Limit(steps=steps), **others)


def test_paper_follows_the_papers_schedule():
    recipe = PAPER.training
    rates = [
        recipe.learning_rate
        * rate_factor(step / recipe.steps, recipe.warmup_share, recipe.drops_at)
        for step in (500, 1_000, 143_999, 144_000, 162_000)
    ]
    assert (recipe.optimizer, recipe.steps) == ("sgd", 180_000)
    assert rates == pytest.approx([5e-4, 1e-3, 1e-3, 1e-4, 1e-5])
    assert ema_decay(recipe.ema_rate, 1 / 1_800) == pytest.approx(0.9996**100)


def test_papers_batch_is_four_labelled_and_two_unlabelled_weighted_by_lambda():
    sources = Sources(*([image_of([disc(30, 30, 9)])] for _ in range(3)))
    batch = Sampler(sources, Card((ORGANOID,)), replace(PAPER.training, crop=64))(
        np.random.default_rng(0)
    )
    assert batch.weights.tolist() == [0.25] * 4 + [4, 4]


@pytest.mark.parametrize(("images", "labeled"), [(1, [0]), (400, [0, 1])])
def test_the_default_student_sees_mostly_unlabelled_crops_that_count_alike(images, labeled):
    sources = Sources([image_of([disc(30, 30, 9)])] * images, [image_of([])], [])
    recipe = rebalanced(replace(SMALL.training, made_overlaps=0), sources)
    batch = Sampler(sources, Card((ORGANOID,)), recipe)(np.random.default_rng(0))
    assert (batch.weights.tolist(), batch.truths.images.tolist()) == ([1] * 5, labeled)


def test_masks_stay_on_their_objects_through_turns_and_made_overlaps():
    masks = [disc(40, 40, 12), square(80, 70, 20)]
    pixels = np.where(dense(masks[0], 128, 128) | dense(masks[1], 128, 128), 40, 200).astype(
        np.uint8
    )
    recipe = replace(SMALL.training, strong_shares=(0, 0))  # Cutout blanks parts of objects.
    sampler = Sampler(Sources([image_of(masks, pixels=pixels)], [], []), Card((ORGANOID,)), recipe)
    objects = 0
    for seed in range(10):
        batch = sampler(np.random.default_rng(seed))
        for index, shading in enumerate(batch.shading[:, 0]):
            truths = batch.truths[batch.truths.images == index]
            covers = truths.seen_through(
                torch.tensor([[0.0, 0, 96, 96]]).expand(len(truths), 4), 96
            )
            objects += len(truths)
            for cover in covers > 0.9:
                assert (shading[cover] < shading.quantile(0.75) - 0.3).float().mean() > 0.97
    assert objects > 2 * 10 * len(masks)


def test_of_flat_labels_only_the_partly_hidden_object_is_ignored():
    def ignored(*masks):
        return [
            i.ignored for i in with_hidden_ignored(dataset_of(image_of(masks))).images[0].instances
        ]

    behind, front = disc(20, 20, 12), disc(34, 20, 10)
    assert ignored(behind.without(front), front) == [True, False]
    assert ignored(behind.without(disc(24, 20, 12)), disc(24, 20, 12)) == [True, False]
    assert ignored(behind, front) == [False, False]
    mixed = dataset_of(image_of([behind.without(front), front]), image_of([behind, front], "b.png"))
    assert len(with_hidden_ignored(mixed).objects) == 3
    assert ignored(square(0, 0, 20), square(20, 0, 20)) == [False, False]


def test_a_seed_fixes_the_result_and_the_file_holds_it_all(project, tmp_path):
    labeled = read_dataset(project / "labeled.json").sample(1)
    first, again, other = (train_teacher(labeled, options(2, seed=seed)) for seed in (0, 0, 1))
    save_segmenter(first, tmp_path / "a.safetensors")
    loaded = load_segmenter(tmp_path / "a.safetensors")
    torch.testing.assert_close(loaded.state_dict(), again.state_dict(), atol=0, rtol=0)
    assert (loaded.card, loaded.config) == (first.card, first.config)
    assert not torch.equal(first.mask_head.masks.weight, other.mask_head.masks.weight)


def test_categories_are_kept_and_learnt():
    rng, images = np.random.default_rng(0), []
    for index in range(4):
        solid, hollow = (disc(x, int(rng.integers(20, 76)), 11) for x in rng.permutation([24, 70]))
        lumen = disc(hollow.x + 11, hollow.y + 11, 8)
        tissue = dense(Mask.union([solid, hollow.without(lumen)]), 96, 96)
        pixels = (170 - 90 * tissue).astype(np.uint8)
        images.append(
            image_of([], f"{index}.png", pixels=pixels).labeled(
                [Instance(solid, 3), Instance(hollow, 8)]
            )
        )
    labeled = replace(dataset_of(*images), categories=(Category(3, "dense"), Category(8, "cyst")))
    preset = replace(SMALL, training=replace(SMALL.training, made_overlaps=0))
    model = train_teacher(labeled, TrainingOptions(preset, Limit(steps=200)))
    found = predict_dataset(labeled, model)
    assert found.categories == labeled.categories
    for truth, image in zip(images, found.images, strict=True):
        for instance in truth.instances:
            best = max(image.instances, key=lambda each: each.mask.shared_area(instance.mask))
            assert best.category == instance.category


def test_labels_that_sit_off_their_objects_are_measured_and_matched(project, teacher):
    def shifted(image):
        matrix, size = translation(-1, 0), (image.height, image.width)
        return image.labeled(Instance(warp_mask(i.mask, matrix, *size)) for i in image.instances)

    images = [shifted(image) for image in read_dataset(project / "test.json").images]
    for _ in range(2):
        offset = label_offset(teacher, images)
        assert offset == pytest.approx((1, 0), abs=0.3)
        preprocessing = replace(teacher.card.preprocessing, label_offset=offset)
        teacher.card = replace(teacher.card, preprocessing=preprocessing)


@pytest.mark.parametrize("with_labels", [False, True])
def test_with_no_val_a_student_finds_as_many_objects_as_its_teacher(
    project, teacher, monkeypatch, with_labels
):
    # Among so few objects, two scores that change places would pass for a collapse.
    monkeypatch.setattr("orgatk.training.choice.LEAST_AGREEMENT", 0)
    labeled, pseudo = (read_dataset(project / name) for name in ("labeled.json", "test.json"))
    median = np.median([i.score for i in predict_dataset(pseudo, teacher).objects])
    teacher.card = replace(teacher.card, threshold=float(median))
    real = labeled.sample(2) if with_labels else None
    student = train_student(real, options(2), teacher=teacher, pseudo=pseudo)
    counts = (len(predict_dataset(pseudo, model).objects) for model in (teacher, student))
    assert next(counts) == pytest.approx(next(counts), abs=2)
    assert student.card.threshold != teacher.card.threshold


def test_the_ema_teacher_relabels_and_synthetic_images_follow(project, teacher):
    truth = read_dataset(project / "test.json").images[0]
    count = len(truth.objects) - 1
    sources = Sources([], [truth.labeled(Instance(square(n, 0, 1)) for n in range(count))], [])
    objective = StudentObjective(
        teacher,
        sources,
        SMALL.training,
        threshold=teacher.card.threshold,
        relabel=True,
        unmix=True,
        painter=load_painter(project / "gan.safetensors"),
        strategy="none",
        seed=0,
    )
    objective.after_step(0.49, 0.51)
    [pseudo], [synthetic] = sources.pseudo, sources.synthetic
    iou = ious([i.mask for i in pseudo.objects], [i.mask for i in truth.objects])
    assert len(iou) == count and iou.max(1).min() > 0.7
    assert same_masks(synthetic.objects, pseudo.objects) and isinstance(
        synthetic.pixels, PaintedImage
    )


@pytest.mark.parametrize("source", ["real", "pseudo", "synthetic"])
def test_each_source_alone_trains_a_student(project, teacher, source):
    files = {"real": "labeled.json", "pseudo": "pseudo.json", "synthetic": "synth.h5"}
    data = {source: read_dataset(project / files[source]).sample(2)}
    student = train_student(
        data.pop("real", None), options(2), teacher=teacher, relabel=False, **data
    )
    assert student.card.training.images == dict.fromkeys(files, 0) | {source: 2}
    assert student.card.training.relabeled == 0
    assert not torch.equal(student.mask_head.masks.weight, teacher.mask_head.masks.weight)


@pytest.mark.parametrize(("held_out", "chosen"), [(True, "teacher"), (False, "student")])
def test_a_small_lead_counts_only_on_held_out_images(teacher, monkeypatch, held_out, chosen):
    monkeypatch.setattr(Trial, "map", property(lambda trial: 80 + 2 * (trial.model is teacher)))
    monkeypatch.setattr(Trial, "threshold", lambda _: 0.5)
    student = Trial(deepcopy(teacher), [], held_out)
    assert better_of(student, teacher).card.training.chosen == chosen


def test_a_teacher_that_training_has_ruined_gets_its_starting_weights_back(project, teacher, log):
    images, ruined = read_dataset(project / "test.json").images[:2], deepcopy(teacher)
    ruined.mask_head.masks.weight.data *= -200
    kept = anchored(Trial(ruined, images), Trial(teacher, images), objects=500)[0].model
    assert torch.allclose(kept.mask_head.masks.weight, teacher.mask_head.masks.weight, atol=1e-3)
    assert "made the model worse" in log.text


def test_the_fewer_the_labels_the_more_of_the_start_is_kept(project, teacher):
    images, tuned = read_dataset(project / "test.json").images[:1], deepcopy(teacher)
    tuned.unmixer.log_variances.data += 1  # Prediction does not use these.

    def learnt(objects):
        model = anchored(Trial(tuned, images), Trial(teacher, images), objects)[0].model
        return (model.unmixer.log_variances - teacher.unmixer.log_variances)[0].item()

    assert learnt(3) < 0.3 and 0.5 < learnt(150) < 0.7 and learnt(1000) == pytest.approx(1)


def test_a_run_too_short_to_have_learnt_says_so(project, log):
    train_teacher(read_dataset(project / "labeled.json").sample(1), options(2))
    assert "2 steps are too few" in log.text


@pytest.mark.parametrize("blended", [True, False])
def test_a_student_is_blended_with_its_teacher_unless_that_is_worse(project, teacher, blended):
    images, ruined = read_dataset(project / "test.json").images[:2], deepcopy(teacher)
    ruined.mask_head.masks.weight.data *= -0.5
    student, other = (ruined, teacher) if blended else (teacher, ruined)
    expected = teacher.mask_head.masks.weight.detach() * (0.25 if blended else 1)
    kept = blended_if_no_worse(Trial(student, images, held_out=True), other).model
    assert torch.allclose(kept.mask_head.masks.weight, expected)


@pytest.mark.parametrize(("limit", "steps"), [({"minutes": 5}, 2), ({"steps": 3}, 3)])
def test_by_the_clock_a_teacher_stops_before_it_overfits(project, monkeypatch, limit, steps):
    monkeypatch.setattr("orgatk.training.schedule.crops_to_learn", lambda _: 0)
    monkeypatch.setattr("orgatk.training.schedule.FINE_TUNING_SHARE", 1)
    preset = replace(SMALL, training=replace(SMALL.training, crops_per_object=2, teacher_batch=2))
    labeled = read_dataset(project / "labeled.json").sample(1)
    two = labeled.with_images(image.labeled(image.objects[:2]) for image in labeled.images)
    assert train_teacher(two, TrainingOptions(preset, Limit(**limit))).card.training.steps == steps


def test_a_student_that_is_worse_gives_way_to_its_teacher(project, teacher):
    ruinous = replace(SMALL, training=replace(SMALL.training, learning_rate=0.5))
    labeled, val = (read_dataset(project / name) for name in ("labeled.json", "test.json"))
    options = TrainingOptions(ruinous, Limit(steps=3), val=val.sample(2))
    kept = train_student(labeled, options, teacher=teacher, keep_better=True)
    assert kept.card.training.chosen == "teacher"
    assert all(map(torch.equal, kept.parameters(), teacher.parameters()))

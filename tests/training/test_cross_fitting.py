"""A teacher's threshold, from folds of its labels."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from orgatk.data.dataset import Instance
from orgatk.formats.datasets import read_dataset
from orgatk.metrics.matching import Comparison
from orgatk.training import feed, loop, sampler
from orgatk.training.calibration import counting_threshold, tempered_threshold
from orgatk.training.cross_fitting import CrossFittingObjective
from orgatk.training.folds import folds_of
from orgatk.training.options import TrainingOptions
from orgatk.training.sampler import Sources
from orgatk.training.schedule import Limit
from orgatk.training.step import weights_of
from orgatk.training.teacher import train_teacher
from tests.helpers import SMALL, image_of, square


def row_of(count, **others):
    return image_of([square(10 * n, 0, 8) for n in range(count)], size=(8, 10 * count), **others)


def trial_of(truth, found):
    return SimpleNamespace(comparison=Comparison.of([(truth, found)]))


@pytest.fixture
def objective(project, teacher):
    images = list(read_dataset(project / "labeled.json").images[:4])
    return CrossFittingObjective(teacher, Sources(images, [], []), SMALL.training, folds_of(images))


def test_folds_share_the_objects_evenly_and_the_empty_images_too():
    images = [*map(row_of, (5, 1, 3, 1)), image_of([]), image_of([])]
    first, second = folds_of(images)
    assert {*first, *second} == set(images) and not {*first} & {*second}
    assert [sum(len(image.objects) for image in fold) for fold in (first, second)] == [5, 5]
    assert len(first) == len(second) == 3


def test_one_image_is_cut_in_two_and_one_object_cannot_be():
    [left], [right] = folds_of([row_of(6)])
    assert [[i.mask.x for i in half.objects] for half in (left, right)] == [
        [0, 10, 20],
        [30, 40, 50],
    ]
    stray = image_of([square(48, 0, 2)], size=(8, 60))
    assert [trial_of(half, stray).comparison.pairs(0)[1][0] for half in (left, right)] == [0, 1]
    assert folds_of([row_of(1), image_of([])]) == []


def test_a_find_in_an_ignored_region_is_not_counted_towards_the_labels():
    found = row_of(3, scores=[0.9, 0.8, 0.7])
    ignored, *labels = (Instance(i.mask) for i in found.instances)
    truth = found.labeled([replace(ignored, ignored=True), *labels])
    assert counting_threshold([trial_of(truth, found)]) == 0.7


@pytest.mark.parametrize(
    ("objects", "own", "expected"), [(4, 0.7, 0.6), (200, 0.64, 0.62), (200, 0.3, 0.3)]
)
def test_a_threshold_leaves_the_usual_one_as_far_as_the_evidence_goes(objects, own, expected):
    trial = trial_of(row_of(objects), row_of(objects, scores=[own] * objects))
    assert tempered_threshold([trial], usual=0.6) == pytest.approx(expected, abs=0.005)


def test_each_folds_model_starts_afresh_and_sees_nothing_of_the_other(objective, monkeypatch):
    def weights_after_training(spoil_first_fold):
        def crop(image, shading, *others):
            spoilt = spoil_first_fold and image in objective.folds[0]
            return random_crop(image, -shading if spoilt else shading, *others)

        monkeypatch.setattr(sampler, "random_crop", crop)
        objective._start_from(objective.start)
        fresh = CrossFittingObjective(objective.model, objective.sources, recipe, objective.folds)
        loop.train(fresh, TrainingOptions(), Limit(steps=5), "")
        return [torch.cat([each.flatten() for each in fold]) for fold in fresh.fitted]

    random_crop = sampler.random_crop
    recipe = replace(SMALL.training, calibrate_offset=False, fold_share=0.4)
    plain, spoilt = map(weights_after_training, (False, True))
    assert not torch.equal(plain[0], spoilt[0]) and torch.equal(plain[1], spoilt[1])


def test_the_teacher_carries_on_from_the_mean_of_the_folds(objective):
    for step, share in (1, 0.15), (3, 0.3):
        torch._foreach_add_(weights_of(objective.average), step)
        objective.after_step(share, share)
    torch.testing.assert_close(weights_of(objective.model), [w + 2 for w in objective.start])
    assert objective.sampler.sources.real is objective.sources.real
    first, second = objective.held_out_trials(objective.average, start_share=0.5)
    torch.testing.assert_close(weights_of(second.model), [w + 1.5 for w in objective.start])
    assert {*first.images} == {*objective.folds[1]} and {*second.images} == {*objective.folds[0]}


def test_batches_drawn_ahead_from_one_fold_do_not_reach_the_next(objective, monkeypatch):
    monkeypatch.setattr(feed, "_pinned", lambda tensor: tensor)
    monkeypatch.setattr(feed, "BATCHES_AHEAD", 2)
    with feed.thread_pool(2, 1) as threads, feed.thread_pool(1, 1) as workers:
        ahead = feed.FeedAhead(objective, 0, threads, workers)
        ahead(0, 0)
        for batch in ahead.coming.values():
            batch.result()
        objective.after_step(0.15, 0.15)
        made, expected = ahead(1, 0), feed.Feed(objective, 0)(1, 0)
    assert torch.equal(made[0].shading, expected[0].shading)


def test_a_teachers_threshold_is_not_from_its_own_finds(project, monkeypatch):
    def tempered(trials, usual):
        evidence.extend(trials)
        return 0.123

    monkeypatch.setattr("orgatk.training.teacher.tempered_threshold", tempered)
    evidence = []
    labeled = read_dataset(project / "labeled.json").sample(2)
    model = train_teacher(labeled, TrainingOptions(SMALL, Limit(steps=4)))
    assert model.card.threshold == 0.123 and [t.held_out for t in evidence] == [True, True]
    assert {i.name for t in evidence for i in t.images} == {i.name for i in labeled.images}

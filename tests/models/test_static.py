"""Steps and predictions can be recorded as CUDA graphs, and a replay gives what a call does."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch._subclasses import fake_tensor
from torch.overrides import TorchFunctionMode

from orgatk.builtin import BUILTIN
from orgatk.inference.predict import predict_images
from orgatk.models import graphs
from orgatk.models.capacity import (
    FEWEST_ROWS,
    Capacity,
    FixedCapacities,
    FixedCapacity,
    leading,
    with_needs,
)
from orgatk.models.device import on_device
from orgatk.models.maskrcnn import nms
from orgatk.models.model_file import load_segmenter
from orgatk.models.nested import mapped, signature, tensors_of
from orgatk.models.soft_masks import SoftMasks
from orgatk.training.feed import Feed
from orgatk.training.step import Step, weights_of
from tests.helpers import disc, same_masks
from tests.models.objectives import CPU, PRESETS, SIDE, discs, objective_of
from tests.models.tape import TapeRecorder

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


class NoTransfers(TorchFunctionMode):
    """Refuses what would copy between the host and a GPU, and is harmless on a CPU."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        transfers = "cpu", "numpy", "tolist", "tensor", "as_tensor", "new_tensor"
        assert function.__name__ not in transfers, f"{function.__name__} waits for the GPU"
        return function(*arguments, **options or {})


@contextmanager
def without_values(*arguments):
    """Gives fake arguments. They have shapes but no values, so nothing can depend on one."""
    mode = fake_tensor.FakeTensorMode(allow_non_fake_inputs=True)
    fakes = mapped(mode.from_tensor, arguments)
    with mode, NoTransfers():
        yield fakes


@pytest.mark.parametrize(
    "waiting",
    [torch.nonzero, torch.Tensor.tolist, float, lambda x: x[x > 0], lambda x: x.new_tensor([1])],
)
def test_the_trace_catches_what_would_wait_for_a_gpu(waiting):
    dependence = fake_tensor.DynamicOutputShapeException, fake_tensor.DataDependentOutputException
    with without_values(torch.ones(1)) as fakes, pytest.raises((AssertionError, *dependence)):
        waiting(*fakes)


@pytest.mark.parametrize("name", [*PRESETS, "generator"])
def test_no_shape_or_branch_of_a_step_depends_on_a_value(name):
    objective = objective_of(name)
    step, (batch, seed) = Step(objective, objective.learner, CPU), Feed(objective, 0)(0, 0)
    names, real = step(batch, seed, 1, 0.9)  # As before any recording, this makes the constants.
    with without_values(batch, torch.ones(2)) as fakes:
        _, fake = step.update(*fakes)
    assert fake_tensor.is_fake(fake) and fake.shape == real.shape and len(names) >= 3


@pytest.mark.parametrize("name", ["default", "diskmask"])
def test_no_shape_or_branch_of_a_prediction_depends_on_a_value(name):
    model, shading = objective_of(name).average, torch.randn(2, 1, SIDE, SIDE)
    features, size = model.encode(shading), (SIDE, SIDE)
    calls = [(model._detect, (features, size, 0.05, *[torch.zeros(2)] * model.unmixes))]
    if model.unmixes:
        masks = SoftMasks.of([(disc(30, 30, 9), np.eye(3), 0)], *size)
        calls += [(model._decompose, (features.pool, size, masks, torch.ones(1).bool(), 0.05))]
    with without_values(shading) as fakes:
        assert signature(model.encode(*fakes)) == signature(features)
    for method, arguments in calls:
        method(capacity := Capacity(), *arguments)
        sizes = tuple((selection, 3) for selection in capacity.needs)
        with without_values(*arguments) as fakes:
            (_, real), needs = with_needs(method, sizes, fakes)
        assert real.shape == (3,) and needs.keys() == capacity.needs.keys()


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch):
    """On the CPU, a tape stands in for CUDA's recorder."""
    if request.param == "cpu":
        monkeypatch.setattr(graphs, "Recorder", TapeRecorder)
    monkeypatch.setattr("orgatk.models.device.has_bf16", lambda _: False)
    return torch.device(request.param)


@pytest.mark.parametrize("name", ["default", "diskmask", "generator"])
def test_recorded_steps_equal_plain_ones(name, device, monkeypatch):
    def trained(recorded):
        monkeypatch.setattr(graphs, "wanted_on", lambda _: recorded)
        objective = objective_of(name, device)
        step, feed = Step(objective, objective.learner, device), Feed(objective, 0)
        drawn = [feed(number, 0) for number in range(20)]
        alike = [each for each in drawn if signature(each[0]) == signature(drawn[0][0])]
        # Only the last step moves the weights, and only if its rates reach the replay.
        rates = [(0, 1)] * (graphs.WARM_UPS + 1) + [(0.5, 0.25)]
        start = torch.cat([each.flatten() for each in weights_of(objective.average)])
        readings = [step(*each, *pair)[1] for each, pair in zip(alike, rates, strict=False)]
        assert not recorded or len(step.launch.recordings) == 1
        end = torch.cat([each.flatten() for each in weights_of(objective.average)])
        return torch.stack(readings), end - start

    (plain, moved), (replayed, moved_by_replay) = trained(False), trained(True)
    # A GPU adds gradients in any order, and Adam magnifies the differences in small ones.
    tolerance = 1e-5 if device == CPU else 0.05
    torch.testing.assert_close(replayed, plain, rtol=tolerance, atol=tolerance)
    assert (moved_by_replay - moved).norm() < tolerance * moved.norm()


def test_recorded_predictions_equal_plain_ones_as_wells_fill_up(device):
    model, side = on_device(load_segmenter(BUILTIN), device).eval(), 192
    grid = [(x, y) for x in range(20, 180, 26) for y in range(20, 180, 30)]
    wells = [discs(*grid[:count], side=side) for count in (1, 0, 2, 3, 2, 35, 0)]
    fixed, plain = FixedCapacities(graphs.Graphs(device)), model.capacities

    @torch.inference_mode()
    def predicted(well, capacities):
        model.capacities = capacities
        shading = torch.from_numpy(model.card.preprocessing.shading_of(well)).to(device)
        features = capacities.launch(model.encode, shading.permute(2, 0, 1)[None])
        found = model.detect(features, (side, side), 0.05, torch.zeros(1, device=device))
        if not len(found.scores):
            return tensors_of(found)
        return tensors_of((found, model.decompose(features, (side, side), found.masks, 0.05)))

    counts = []
    for well in wells:
        expected = predicted(well, plain)
        torch.testing.assert_close(predicted(well, fixed), expected, rtol=0.01, atol=0.01)
        counts.append(len(expected[0]))
    assert max(counts) > FEWEST_ROWS and len(fixed.launcher.recordings) >= 2


def test_the_engine_predicts_with_graphs_when_asked(device, monkeypatch):
    model, well = load_segmenter(BUILTIN, device), discs((26, 32), (38, 32))
    [plain] = predict_images([well], model, 0.05)
    monkeypatch.setattr(graphs, "wanted_on", lambda _: True)
    monkeypatch.setattr(graphs, "WARM_UPS", 0 if device == CPU else 1)
    [recorded] = predict_images([well], model, 0.05)
    assert plain.instances and same_masks(recorded.instances, plain.instances)


def test_padding_repeats_the_wanted_rows():
    wanted = torch.tensor([[0, 1, 0, 1], [0, 0, 0, 0]]).bool()
    rows, real = leading(wanted, 3)
    assert rows.tolist() == [[1, 3, 1], [0, 0, 0]] and real.sum(1).tolist() == [2, 0]
    assert leading(wanted[0], 3, -torch.arange(4.0))[0].tolist() == [3, 1, 3]


@pytest.mark.parametrize("pairs_at_once", [1 << 20, 4000])
def test_nms_in_rounds_equals_greedy_nms_once_it_has_settled(monkeypatch, pairs_at_once):
    monkeypatch.setattr(nms, "CPU_PAIRS_AT_ONCE", pairs_at_once)
    torch.manual_seed(0)
    corners, scores, wanted = 40 * torch.rand(2, 100, 2), *torch.rand(2, 2, 100)
    given = torch.cat([corners, corners + 20], 2), scores, wanted < 0.9, 0.5
    kept = nms.exact_nms(*given, enough := FixedCapacity({"rounds": 16}), "rounds")
    assert kept.equal(nms.exact_nms(*given, Capacity(), "rounds")) and enough.needs["rounds"] == 16
    nms.exact_nms(*given, short := FixedCapacity({"rounds": 1}), "rounds")
    assert short.needs["rounds"] > 1


@pytest.mark.parametrize(("switch", "wanted"), [("", False), ("0", False), ("1", True)])
def test_graphs_are_off_unless_asked_for(monkeypatch, switch, wanted):
    monkeypatch.setenv("ORGATK_CUDA_GRAPHS", switch)
    assert graphs.wanted_on(torch.device("cuda")) == wanted and not graphs.wanted_on(CPU)

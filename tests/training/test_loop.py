"""Feeding the loop, and what it does when a batch does not fit."""

import pytest
import torch

from orgatk.errors import OrgatkError
from orgatk.models.nested import tensors_of
from orgatk.training import feed, loop
from orgatk.training.options import TrainingOptions
from orgatk.training.schedule import Limit
from tests.models.objectives import objective_of


@pytest.mark.parametrize("name", ["default", "generator"])
def test_worker_processes_make_the_batches_that_the_loop_would(name, monkeypatch):
    monkeypatch.setattr(feed, "_pinned", lambda tensor: tensor)
    monkeypatch.setattr(feed, "BATCHES_AHEAD", 2)
    monkeypatch.setattr(feed, "MOST_WORKERS", 1)
    objective = objective_of(name)
    with feed.feeding(objective, 3, torch.device("cuda")) as ahead:
        ahead.started.result()
        for step, halvings in (0, 0), (1, 0), (1, 1):
            made, expected = ahead(step, halvings), feed.Feed(objective, 3)(step, halvings)
            torch.testing.assert_close(tensors_of(made), tensors_of(expected))
            assert made[1] == expected[1]


@pytest.mark.parametrize("name", ["fast", "generator"])
def test_a_batch_that_does_not_fit_gets_smaller_and_stays_so(name, log):
    def refuse(_, arguments):
        sizes.append(len(arguments[0].shading))
        if sizes[-1] > room:
            raise torch.OutOfMemoryError

    sizes, room, objective = [], 1, objective_of(name)
    objective.learner.register_forward_pre_hook(refuse)
    history = loop.train(objective, TrainingOptions(), Limit(steps=2), "")
    assert (sizes, history.step) == ([2, 1, 1], 2) and "halved" in log.text

    room, objective = 0, objective_of(name)
    objective.learner.register_forward_pre_hook(refuse)
    with pytest.raises(OrgatkError, match="too little free memory"):
        loop.train(objective, TrainingOptions(), Limit(steps=2), "")


def test_losses_are_read_now_and_then_and_each_is_logged(monkeypatch):
    read, unread = loop.Monitor.read, []
    monkeypatch.setattr(loop, "SCORINGS", 1)
    monkeypatch.setattr(loop.Monitor, "read", lambda m: unread.append(len(m.unread)) or read(m))
    history = loop.train(objective_of("generator"), TrainingOptions(), Limit(steps=12), "")
    assert unread == [10, 2] and [row["step"] for row in history.rows] == list(range(1, 13))

"""Train a teacher in a way that shows how it will do on images that it has not seen.

A copy of the start is trained briefly on each of two folds of the labels, and is later tried on the
other. Their time is not lost, since the teacher carries on from their mean with all the labels.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from orgatk.data.dataset import Image
from orgatk.models.segmenter import Segmenter
from orgatk.presets import SegmenterTraining
from orgatk.training.calibration import LABELED_BUDGET, Trial, affordable
from orgatk.training.sampler import Sampler, Sources
from orgatk.training.step import weights_of
from orgatk.training.supervised import SupervisedObjective


class CrossFittingObjective(SupervisedObjective):
    def __init__(
        self,
        model: Segmenter,
        sources: Sources,
        recipe: SegmenterTraining,
        folds: list[list[Image]],
    ) -> None:
        super().__init__(model, sources, recipe)
        self.folds, self.start, self.first_card = folds, _copied_weights(model), model.card
        self.phases = 0, recipe.fold_share, 2 * recipe.fold_share, 1
        """Where training on one fold, on the other and on both begins and ends."""
        self.fitted: list[list[Tensor]] = []
        """The weights that each finished fold led to."""
        self._draw_from_next()

    @property
    def phase(self) -> int:
        return len(self.fitted)

    def rate_factor(self, share: float) -> float:
        """Each phase has a whole schedule of its own."""
        first, last = self.phases[self.phase : self.phase + 2]
        return super().rate_factor((share - first) / (last - first))

    def after_step(self, before: float, after: float) -> None:
        super().after_step(before, after)
        while self.phase < bisect_right(self.phases[1:-1], after):
            self.fitted.append(_copied_weights(self.average))
            if self.phase < len(self.folds):
                self._start_from(self.start)
            else:
                self._start_from(torch._foreach_lerp(self.fitted[0], self.fitted[1], 0.5))
            self._draw_from_next()

    def state(self) -> dict[str, Any]:
        return super().state() | {"fitted": self.fitted}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.fitted = [[each.to(self.model.device) for each in fold] for fold in state["fitted"]]
        self._draw_from_next()

    def held_out_trials(self, teacher: Segmenter, start_share: float) -> Iterator[Trial]:
        """Each fold's model on the other fold, blended with the start as the teacher was."""
        for weights, unseen in zip(self.fitted, reversed(self.folds), strict=True):
            model = deepcopy(teacher)
            blend = torch._foreach_lerp(weights, self.start, start_share)
            torch._foreach_copy_(weights_of(model), blend)
            images = affordable(unseen, model.card.preprocessing, LABELED_BUDGET // 2)
            yield Trial(model, images, held_out=True)

    def _start_from(self, weights: Sequence[Tensor]) -> None:
        """In place, since CUDA graphs and other processes hold on to these tensors."""
        for model in self.model, self.average:
            torch._foreach_copy_(weights_of(model), [*weights])
        for optimizer in self.optimizers:
            for state in optimizer.state.values():
                for tensor in state.values():
                    tensor.zero_()

    def _draw_from_next(self) -> None:
        images = [*self.folds, self.sources.real][self.phase]
        sources, factor = Sources(images, [], []), self.sampler.batch_factor
        # Cutouts must not depend on the labels' offset, which differs after resuming.
        self.sampler = Sampler(sources, self.first_card, self.recipe, factor)
        self.sampler.card = self.average.card


def _copied_weights(model: Segmenter) -> list[Tensor]:
    return [tensor.clone() for tensor in weights_of(model)]

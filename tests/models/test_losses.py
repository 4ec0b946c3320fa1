"""Every loss survives any batch."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from orgatk.data.dataset import ORGANOID
from orgatk.data.mask import Mask
from orgatk.models.card import Card
from orgatk.models.model_file import segmenter_class
from orgatk.models.segmenter import Batch
from orgatk.models.soft_masks import SoftMasks
from orgatk.presets import DEFAULT, DISKMASK, FAST, PAPER, PAPER_DISKMASK
from tests.helpers import disc, square

SIDE = 64
EVERYWHERE = square(-200, -200, 500)
BATCHES = {
    "nothing": ([], []),
    "all ignored": ([], [EVERYWHERE]),
    "larger than the crop": ([EVERYWHERE], []),
    "an object under an ignored region": ([disc(30, 30, 9)], [EVERYWHERE]),
    "one pixel": ([square(63, 63, 1)], []),
    "a line": ([Mask(np.ones((1, 64), bool), 0, 30)], []),
    "the same object twice": ([disc(30, 30, 9)] * 2, []),
}
CONFIGS = {
    "default": DEFAULT.segmenter,
    "fast": FAST.segmenter,
    "paper": replace(PAPER.segmenter, rois=8, mask_rois=2, unmixing_rois=3),
    "diskmask": DISKMASK.segmenter,
    "paper diskmask": PAPER_DISKMASK.segmenter,
}


@pytest.fixture(scope="module", params=CONFIGS.values(), ids=CONFIGS)
def model(request):
    torch.manual_seed(0)
    return segmenter_class(request.param.architecture)(request.param, Card((ORGANOID,))).train()


@pytest.mark.parametrize("crops", [1, 2])
@pytest.mark.parametrize(("truths", "ignored"), BATCHES.values(), ids=BATCHES)
def test_losses_and_gradients_are_numbers(model, truths, ignored, crops):
    def placed(masks):
        return SoftMasks.of([(m, np.eye(3), n) for n in range(crops) for m in masks], SIDE, SIDE)

    batch = Batch(
        shading=torch.randn(crops, 1, SIDE, SIDE),
        weights=torch.ones(crops),
        truths=placed(truths),
        classes=torch.zeros(crops * len(truths), dtype=torch.long),
        ignored=placed(ignored),
        points=torch.zeros(0, 2),
        owners=torch.zeros(0, dtype=torch.long),
    )
    model.zero_grad()
    losses = torch.stack(list(model(model.padded(batch)).values()))
    losses.sum().backward()
    assert losses.isfinite().all()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)
    assert all(buffer.isfinite().all() for buffer in model.buffers())

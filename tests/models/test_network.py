from dataclasses import replace

import numpy as np
import pytest
import scipy.optimize
import torch
from torchvision.ops import roi_align

from orgatk.data.dataset import ORGANOID
from orgatk.models.card import Card
from orgatk.models.maskrcnn.network import MaskRCNN
from orgatk.models.maskrcnn.unmixing import best_match
from orgatk.models.nested import mapped
from orgatk.models.pix2pixhd import Discriminators, Generator
from orgatk.models.pooling import Pooler
from orgatk.models.soft_masks import SoftMasks
from orgatk.presets import DEFAULT, PAPER
from orgatk.training.sampler import Sampler, Sources
from tests.helpers import disc, image_of, square

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.mark.parametrize("samples", [1, 2])
def test_pooling_equals_torchvisions_roi_align(samples):
    torch.manual_seed(0)
    maps = {4: torch.rand(2, 3, 32, 40), 8: torch.rand(2, 3, 16, 20)}
    boxes = torch.tensor([[10.3, 20.1, 40.0, 45.5], [8.0, 9.0, 120.0, 100.0]])
    pooled = Pooler.of(maps, 28)(boxes, torch.tensor([1, 0]), 7, samples)
    for index, (stride, image) in enumerate([(4, 1), (8, 0)]):
        expected = roi_align(
            maps[stride][image][None], [boxes[index][None]], 7, 1 / stride, samples, True
        )
        torch.testing.assert_close(pooled[index], expected[0])


def test_soft_masks_keep_box_and_area():
    masks = SoftMasks.of(
        [(square(10, 20, 30), np.eye(3), 0), (square(50, 0, 30), np.eye(3), 0)], 64, 64
    )
    expected = torch.tensor([[10.0, 20, 40, 50], [50, 0, 64, 30]])
    torch.testing.assert_close(masks.boxes(), expected, atol=0.5, rtol=0)
    assert masks.areas().tolist() == pytest.approx([900, 420], rel=0.02)


def test_the_match_of_slots_is_the_hungarian_one():
    torch.manual_seed(0)
    gains, present = torch.randn(60, 5, 5), torch.rand(60, 5) < 0.6
    for table, members, match in zip(gains, present, best_match(gains, present), strict=True):
        slots, chosen = scipy.optimize.linear_sum_assignment(table[:, members], maximize=True)
        assert match[slots].tolist() == members.nonzero()[chosen, 0].tolist()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("preset", [DEFAULT, PAPER], ids=lambda preset: preset.name)
def test_every_weight_learns(preset, bf16, device):
    torch.manual_seed(0)
    config = replace(preset.segmenter, rois=8, mask_rois=2, unmixing_rois=3)
    model = MaskRCNN(config, Card((ORGANOID,))).to(device)
    for name, weights in model.backbone.state_dict().items():
        if name.endswith("bn3.weight"):  # Until ImageNet's are loaded, these shut ResNet's blocks.
            weights.fill_(0.1)
    recipe = replace(preset.training, crop=64, teacher_batch=1)
    pixels = np.random.default_rng(0).integers(100, 150, (64, 64), np.uint8)
    image = image_of([disc(26, 32, 10), disc(38, 32, 10)], pixels=pixels)
    batch = Sampler(Sources([image], [], []), model.card, recipe)(np.random.default_rng(0))
    with torch.autocast(device, torch.bfloat16, enabled=bf16):
        losses = model(mapped(lambda tensor: tensor.to(device), model.padded(batch)))
    sum(losses.values()).backward()
    assert {"class", "box", "mask", "judge", "count", "decomposition"} <= losses.keys()
    gradients = {name: p.grad for name, p in model.named_parameters() if p.requires_grad}
    assert [name for name, each in gradients.items() if not 0 < each.norm() < torch.inf] == []
    assert model.unmixer.log_variances.grad.abs().min() > 0


def test_paper_has_the_papers_architecture():
    model = MaskRCNN(PAPER.segmenter, Card((ORGANOID,)))
    assert model.backbone.widths == [256, 512, 1024, 2048]
    assert [len(model.backbone.stages[f"layer{n}"]) for n in (1, 2, 3, 4)] == [3, 4, 6, 3]
    shading = torch.zeros(1, 1, 64, 64)
    levels = model.pyramid(model.backbone(shading))
    assert [levels[stride].shape[1] for stride in (4, 8, 16, 32, 64)] == [256] * 5
    mask = SoftMasks.of([(disc(30, 30, 9), np.eye(3), 0)], 64, 64)
    assert model.unmixer(model.encode(shading).pool, mask).masks.shape == (1, 5, 28, 28)

    with torch.device("meta"):
        generator = Generator(PAPER.generator, classes=3, channels=3)
        discriminators = Discriminators(PAPER.gan_training.discriminators, 6, 64)
    # The size of pix2pixHD's global generator, and of each of its discriminators.
    assert sum(p.numel() for p in generator.parameters()) == pytest.approx(182.4e6, rel=1e-3)
    assert sum(p.numel() for p in discriminators.parameters()) == pytest.approx(
        3 * 2.77e6, rel=1e-2
    )

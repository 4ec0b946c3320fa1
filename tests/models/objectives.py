"""Untrained objectives on one small image."""

from dataclasses import replace

import numpy as np
import torch

from orgatk.data.dataset import ORGANOID
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.models.card import Card
from orgatk.models.device import on_device
from orgatk.models.model_file import segmenter_class
from orgatk.presets import DEFAULT, DISKMASK, FAST, PAPER, PAPER_DISKMASK
from orgatk.synthesis.painter import Painter
from orgatk.synthesis.sketch import contour_set, sketching_of
from orgatk.training.gan import GanObjective
from orgatk.training.sampler import Sources
from orgatk.training.supervised import SupervisedObjective
from tests.helpers import dataset_of, dense, disc, image_of

SIDE = 64
CPU = torch.device("cpu")
PRESETS = {
    "default": DEFAULT,
    "fast": FAST,
    "paper": replace(
        PAPER, segmenter=replace(PAPER.segmenter, rois=8, mask_rois=2, unmixing_rois=3)
    ),
    "diskmask": DISKMASK,
    "paper diskmask": PAPER_DISKMASK,
}


def discs(*places, side=SIDE):
    masks = [disc(x, y, 10) for x, y in places]
    pixels = np.random.default_rng(0).integers(170, 180, (side, side))
    for mask in masks:
        pixels -= 50 * dense(mask, side, side)
    return image_of(masks, pixels=pixels.astype(np.uint8))


def objective_of(name, device=CPU):
    torch.manual_seed(0)
    image = discs((26, 32), (38, 32))
    if name == "generator":
        labeled = contour_set([dataset_of(image)], "contours")
        painter = Painter(DEFAULT.generator, Preprocessing(), sketching_of(labeled), 8)
        recipe = replace(DEFAULT.gan_training, crop=SIDE, batch=2, cuda_batch_factor=1)
        return GanObjective(on_device(painter, device), labeled.images, recipe, [])
    config, recipe = PRESETS[name].segmenter, PRESETS[name].training
    model = segmenter_class(config.architecture)(config, Card((ORGANOID,)))
    recipe = replace(recipe, crop=SIDE, teacher_batch=2, cuda_batch_factor=1, made_overlaps=0)
    return SupervisedObjective(on_device(model, device), Sources([image], [], []), recipe)

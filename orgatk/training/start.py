"""The model that training starts from."""

from dataclasses import replace

import torch

from orgatk.curation.points import with_points
from orgatk.data.dataset import Dataset
from orgatk.imaging.preprocessing import Preprocessing, channels_of
from orgatk.models.card import Card
from orgatk.models.device import on_device
from orgatk.models.maskrcnn.network import MaskRCNN
from orgatk.models.model_file import load_segmenter, segmenter_class
from orgatk.models.segmenter import Segmenter
from orgatk.training.options import TrainingOptions

TUNED_CERTAINTY_POWER = 1
"""People label blurred and overlapped objects too, so an unsure edge is held against it less."""
TUNED_NESTED_POWER = 1.5
"""Made overlaps teach nested objects, but most real rings inside an organoid are part of it."""
TUNED_THRESHOLD = 0.61
"""What teachers from the built-in model then need, on images that they have not seen."""


def starting_model(labeled: Dataset, options: TrainingOptions) -> Segmenter:
    torch.manual_seed(options.seed)
    if options.start:
        return suited(load_segmenter(options.start, options.device), labeled)
    labeled, config = with_points(labeled, options.points), options.preset.segmenter
    card = Card(
        labeled.used_categories(), Preprocessing.learnt_from(labeled), points=options.points
    )
    model = segmenter_class(config.architecture)(config, card)
    model.load_imagenet(options.weights)
    return on_device(model, options.device)


def suited(model: Segmenter, labeled: Dataset) -> Segmenter:
    """At the scale of these labels. The built-in model also takes their categories and colours."""
    preprocessing = model.card.preprocessing.suited_to(with_points(labeled, model.card.points))
    if not model.is_builtin:
        model.card = replace(model.card, preprocessing=preprocessing)
        return model
    assert isinstance(model, MaskRCNN)
    preprocessing = replace(preprocessing, channels=channels_of(labeled))
    card = replace(model.card, categories=labeled.used_categories(), preprocessing=preprocessing)
    config = replace(model.config, certainty_power=TUNED_CERTAINTY_POWER, tiny_side=0)
    card = replace(card, threshold=TUNED_THRESHOLD, nested_power=TUNED_NESTED_POWER)
    return on_device(model.widened(config, card), model.device).eval()

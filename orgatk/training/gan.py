"""Train the generator against three discriminators (Eq. 13)."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from orgatk.data.dataset import Dataset, Image
from orgatk.errors import OrgatkError
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.models.card import TrainingRecord
from orgatk.models.device import on_device
from orgatk.models.pix2pixhd import Discriminators
from orgatk.presets import GanTraining
from orgatk.progress import track
from orgatk.synthesis.appearance import CLASSES, with_appearance
from orgatk.synthesis.painter import LIGHTINGS, Painter, bits_of, load_painter
from orgatk.synthesis.sketch import sketching_of
from orgatk.training import loop, schedule
from orgatk.training.crops import ShadingCache, pick_image
from orgatk.training.options import TrainingOptions
from orgatk.training.pairs import Pairs, Patch, pairs_of

log = logging.getLogger(__name__)

EMA_RATE = 0.9998


class GanLosses(nn.Module):
    """The generator's losses and the discriminators', each with gradients for its own side."""

    def __init__(self, painter: Painter, recipe: GanTraining) -> None:
        super().__init__()
        self.painter, self.recipe = painter, recipe
        inputs = len(CLASSES) + painter.preprocessing.channels
        self.discriminators = Discriminators(
            recipe.discriminators, inputs, recipe.discriminator_channels
        )

    def forward(self, batch: Pairs) -> dict[str, Tensor]:
        layers, real = batch.layers / 255, batch.shading
        drawn, fake = batch.summed(layers), batch.summed(self.painter.generator(layers))
        on_both = self.discriminators(
            _side_by_side(drawn.repeat(2, 1, 1, 1), torch.cat([real, fake.detach()]))
        )
        frozen = {name: weight.detach() for name, weight in self.discriminators.named_parameters()}
        on_fake = torch.func.functional_call(
            self.discriminators, frozen, _side_by_side(drawn, fake)
        )

        generator_loss, discriminator_loss, matching = (real.new_zeros(()) for _ in range(3))
        for (*targets, verdicts), (*features, verdict) in zip(on_both, on_fake, strict=True):
            for_real, for_fake = verdicts.chunk(2)
            generator_loss = generator_loss + (verdict - 1).square().mean()
            discriminator_loss = (
                discriminator_loss + ((for_real - 1).square().mean() + for_fake.square().mean()) / 2
            )
            for target, feature in zip(targets, features, strict=True):
                matching = matching + functional.l1_loss(feature, target[: len(real)].detach())
        return {
            "generator": generator_loss,
            "feature_matching": self.recipe.feature_matching * matching / len(on_fake),
            "pixel_matching": self.recipe.pixel_matching * functional.l1_loss(fake, real),
            "discriminator": discriminator_loss,
        }


class GanObjective:
    ema_rate, phase = EMA_RATE, 0

    def __init__(
        self, painter: Painter, images: Sequence[Image], recipe: GanTraining, val: Sequence[Image]
    ) -> None:
        self.model, self.images, self.recipe, self.val = painter, images, recipe, val
        self.average = loop.averaged_copy(painter)
        device = painter.lightings.device
        self.learner = on_device(GanLosses(painter, recipe), device).train()
        self.batch_size = recipe.batch * (recipe.cuda_batch_factor if device.type == "cuda" else 1)
        self.shading = ShadingCache(painter.preprocessing)
        self.max_gradient_norm = recipe.max_gradient_norm
        self.optimizers = [
            torch.optim.Adam(network.parameters(), recipe.learning_rate, (0.5, 0.999), fused=True)
            for network in (painter, self.learner.discriminators)
        ]

    def draw(self, rng: np.random.Generator, halvings: int) -> Callable[[], Pairs]:
        patches = [self._patch(rng) for _ in range(math.ceil(self.batch_size / 2**halvings))]
        return partial(pairs_of, patches, self.model.sketching, self.recipe.crop, rng)

    def padded(self, batch: Pairs) -> Pairs:
        return batch.padded()

    def rate_factor(self, share: float) -> float:
        """Level for the first half, then straight down, as in pix2pixHD."""
        return min(1, 2 * (1 - share))

    def after_step(self, before: float, after: float) -> None:
        """Nothing but the weights changes as it learns."""

    def scores(self) -> dict[str, float]:
        errors = [_shading_error(self.average, image) for image in self.val]
        return {"validation_error": float(np.mean(errors))} if errors else {}

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """The networks and optimisers are all that changes."""

    def _patch(self, rng: np.random.Generator) -> Patch:
        image = pick_image(self.images, rng)
        to_shading = self.model.preprocessing.matrix(image)
        return Patch.of(image, self.shading(image), to_shading, self.recipe.crop, rng)


def train_gan(contours: Dataset, options: TrainingOptions) -> Painter:
    sketching, recipe = sketching_of(contours), options.preset.gan_training
    labeled = with_appearance(contours.outlined_part())
    val = with_appearance(options.val.labeled_part()).images if options.val else ()
    if not recipe.use_pseudo_labels:
        labeled = labeled.labeled_part()
    bits = max(bits_of(image.read()) for image in track(labeled.images, "Checking images"))

    torch.manual_seed(options.seed)
    if options.init:
        painter = load_painter(options.init, options.device)
        if painter.sketching.style != sketching.style:
            raise OrgatkError(
                f"{options.init} draws from {painter.sketching.style}, not {sketching.style}."
            )
        painter.sketching, painter.bits = sketching, bits
    else:
        # It draws what this camera would record, at whatever size its outlines have.
        preprocessing = replace(
            Preprocessing.learnt_from(labeled, trusts_zero=True), pixel_size=None
        )
        painter = Painter(options.preset.generator, preprocessing, sketching, bits)
    painter.remember_lighting(labeled.sample(LIGHTINGS, options.seed).images)

    objective = GanObjective(on_device(painter, options.device), labeled.images, recipe, val)
    minutes = schedule.default_minutes(0, options.device.type)
    limit = options.limit.or_else(recipe.steps, minutes)
    history = loop.train(objective, options, limit, "Generator")
    painter, error = objective.average, history.rows[-1].get("validation_error")
    painter.file = None
    painter.training_record = TrainingRecord(
        options.preset.name, options.seed, history.step, validation_error=error
    )
    if error is not None:
        log.info("Generator: on the validation images, the mean error in shading is %.3f", error)
    return painter


def _shading_error(painter: Painter, image: Image) -> float:
    """In units of the contrast inside objects."""
    drawn, real = map(painter.preprocessing.shading, (painter.paint(image, seed=0), image.read()))
    return float(np.abs(drawn - real).mean())


def _side_by_side(drawn: Tensor, shading: Tensor) -> Tensor:
    return torch.cat([drawn, shading], 1).contiguous(memory_format=torch.channels_last)

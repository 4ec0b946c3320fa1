"""Train the generator against three discriminators (Eq. 13)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from orgatk.data.dataset import Dataset, Image
from orgatk.errors import OrgatkError
from orgatk.geometry.warp import translation
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.models.card import TrainingRecord
from orgatk.models.device import on_device
from orgatk.models.pix2pixhd import Discriminators
from orgatk.presets import GanTraining
from orgatk.progress import track
from orgatk.synthesis.appearance import CLASSES, with_appearance
from orgatk.synthesis.painter import LIGHTINGS, Painter, bits_of, load_painter
from orgatk.synthesis.sketch import sketch, sketching_of
from orgatk.training import loop, schedule
from orgatk.training.crops import ShadingCache, crop_centre, in_view, pick_image
from orgatk.training.options import TrainingOptions

log = logging.getLogger(__name__)

EMA_RATE = 0.9998
ON_OBJECT_SHARE = 0.85


@dataclass(frozen=True)
class Pairs:
    layers: Tensor
    """(layers, classes, size, size): every layer of every crop's sketch."""
    crops: Tensor
    """(layers,): the crop that each belongs to."""
    shading: Tensor

    def to(self, device: torch.device) -> "Pairs":
        return Pairs(*(part.to(device, non_blocking=True) for part in vars(self).values()))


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
        layers, crops, real = batch.layers, batch.crops, batch.shading
        drawn = layers.new_zeros(len(real), *layers.shape[1:]).index_add(0, crops, layers)
        fake = torch.zeros_like(real).index_add(0, crops, self.painter.generator(layers))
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
    def __init__(
        self, painter: Painter, images: Sequence[Image], recipe: GanTraining, val: Sequence[Image]
    ) -> None:
        self.painter, self.images, self.recipe, self.val = painter, images, recipe, val
        self.average = loop.averaged_copy(painter)
        self.device = painter.lightings.device
        self.learner = on_device(GanLosses(painter, recipe), self.device).train()
        self.shading = ShadingCache(painter.preprocessing)
        self.max_gradient_norm = recipe.max_gradient_norm
        self.optimizers = [
            torch.optim.Adam(network.parameters(), recipe.learning_rate, (0.5, 0.999), fused=True)
            for network in (painter, self.learner.discriminators)
        ]

    def batch(self, rng: np.random.Generator) -> Pairs:
        factor = self.recipe.cuda_batch_factor if self.device.type == "cuda" else 1
        pairs = [self._crop(rng) for _ in range(self.recipe.batch * factor)]
        layers = torch.from_numpy(np.concatenate([drawn for drawn, _ in pairs]))
        shading = torch.from_numpy(np.stack([shading for _, shading in pairs]))
        crops = torch.tensor([index for index, (drawn, _) in enumerate(pairs) for _ in drawn])
        return Pairs(layers.permute(0, 3, 1, 2) / 255, crops, shading.permute(0, 3, 1, 2))

    def rate_factor(self, share: float) -> float:
        """Level for the first half, then straight down, as in pix2pixHD."""
        return min(1, 2 * (1 - share))

    def after_step(self, before: float, after: float) -> None:
        loop.ema_update(self.average, self.painter, schedule.ema_decay(EMA_RATE, after - before))

    def scores(self) -> dict[str, float]:
        errors = [_shading_error(self.average, image) for image in self.val]
        return {"validation_error": float(np.mean(errors))} if errors else {}

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """The networks and optimisers are all that changes."""

    def _crop(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Whole pixels that lie inside the image, mirrored and turned by right angles."""
        image, size = pick_image(self.images, rng), self.recipe.crop
        shading = self.shading(image)
        to_shading = self.painter.preprocessing.matrix(image)
        centre = crop_centre(image, to_shading, size, rng, ON_OBJECT_SHARE)
        room = np.maximum(np.array(shading.shape[1::-1]) - size, 0)
        left, top = np.clip(centre - size / 2, 0, room).astype(int)
        to_crop = translation(-left, -top) @ to_shading
        shown = image.labeled(i for i in image.objects if in_view(i, to_crop, size))
        whole = self.painter.at_working_size(sketch(shown, self.painter.sketching))
        turns, step = int(rng.integers(4)), rng.choice([-1, 1])

        def cut(layers: np.ndarray) -> np.ndarray:
            window = layers[:, top : top + size, left : left + size]
            missing = [(0, 0), (0, size - window.shape[1]), (0, size - window.shape[2]), (0, 0)]
            return np.rot90(np.pad(window, missing, "symmetric"), turns, (1, 2))[:, ::step]

        layers = cut(whole)
        drawn = layers.any((1, 2, 3)) | (np.arange(len(layers)) == 0)
        return layers[drawn], cut(shading[None])[0]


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

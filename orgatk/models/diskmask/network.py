"""DiskMask, put together behind the segmenter interface.

EncoNet marks each object's reference point with a disk, and describes the object in the features
under that disk: its pool. DecoNet turns any choice of pools into the masks of those objects.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from orgatk.models.capacity import Capacity, drawn, leading, weighted_mean
from orgatk.models.card import Card
from orgatk.models.device import in_few_shapes, working_type
from orgatk.models.diskmask.disks import STRIDE, Disks, peaks
from orgatk.models.diskmask.encoder_decoder import EncoderDecoder
from orgatk.models.diskmask.targets import Targets
from orgatk.models.pooling import Pooler, pixel_pooler
from orgatk.models.pretrained import INPUT_GAIN
from orgatk.models.segmenter import Batch, Detections, Segmenter
from orgatk.models.soft_masks import SoftMasks, soft_iou
from orgatk.presets import DiskMaskConfig

MIN_PEAK = 0.1
DISK_PRIOR, MASK_PRIOR = -4.0, -3.0
LOGIT_GAIN = 3.0
"""A head's weights alone would take thousands of steps to grow to confident logits."""
WINDOW_GROWTH, WINDOW_MARGIN = 1.15, 3
POINT_JITTER, REACH_JITTER = 0.04, 0.08
WINDOWS_AT_ONCE = 16
MOST_KEPT = 8
"""Of the objects in a training window. The rest are dropped."""


@dataclass(frozen=True)
class Maps:
    """EncoNet's output."""

    disks: Tensor
    """(images, categories, height, width) logits."""
    log_reach: Tensor
    """(images, height, width): how far an object extends from its point, along x or y."""
    features: Pooler
    """The context's channels, and then the pools'."""
    pixels: Pooler


class DiskMask(Segmenter):
    architecture = "diskmask"
    config_type = DiskMaskConfig
    min_fragment = 4
    config: DiskMaskConfig

    def __init__(self, config: DiskMaskConfig, card: Card) -> None:
        super().__init__(config, card)
        channels, features = (
            card.preprocessing.channels,
            config.context_channels + config.pool_channels,
        )
        self.parts = [len(card.categories), 1, features]
        # Larger objects are sub-sampled, since every window is decoded at this one size.
        self.window = min(
            max(16 * math.ceil(card.preprocessing.length / 16), 48), config.largest_window
        )
        self.enconet = EncoderDecoder(config.backbone, channels, 0, (64, 48), sum(self.parts))
        self.deconet = EncoderDecoder(config.backbone, channels, features + 1, (64, 32, 16), 1)

    def slow_parameters(self) -> Iterator[nn.Parameter]:
        """DecoNet's encoder starts from ImageNet too, but its task is too new for a low rate."""
        return self.enconet.encoder.parameters()

    def load_imagenet(self, weights: Path | None) -> None:
        self.enconet.load_imagenet(weights)
        self.deconet.load_imagenet(weights)

    def encode(self, shading: Tensor) -> Maps:
        disks, reach, described = self.enconet(INPUT_GAIN * shading).split(self.parts, 1)
        return Maps(
            LOGIT_GAIN * disks + DISK_PRIOR,
            reach[:, 0] + math.log(self.card.preprocessing.length / 2),
            Pooler.of({STRIDE: described}, self.window),
            pixel_pooler(shading, self.window),
        )

    def detect(
        self, maps: Maps, size: tuple[int, int], min_score: float, shortest: Tensor
    ) -> Detections:
        found, real = self.capacities(self._detect, maps, size, min_score)
        return found[real]

    def padded(self, batch: Batch) -> Targets:
        return Targets.of(batch, self.card, self.config.disk_radius)

    def forward(self, batch: Targets) -> dict[str, Tensor]:
        maps, wanted = self.encode(batch.shading), batch.maps
        errors = functional.binary_cross_entropy_with_logits(
            maps.disks, wanted.disks, reduction="none"
        )
        misses = (maps.log_reach - wanted.log_reach).abs()
        total = wanted.reach_weights.sum().clamp(min=100 * batch.weights.max())
        return {
            "disk": (errors.sum(1) * wanted.disk_weights).sum() / total,
            "reach": (misses * wanted.reach_weights).sum() / total,
            "mask": self._mask_loss(maps, batch),
        }

    def _detect(
        self, capacity: Capacity, maps: Maps, size: tuple[int, int], min_score: float
    ) -> tuple[Detections, Tensor]:
        """Detections, and which of them are real."""
        rows, columns = (math.ceil(side / STRIDE) for side in size)
        heights, classes = maps.disks[..., :rows, :columns].sigmoid().max(1)
        tops = peaks(heights, max(MIN_PEAK, min_score**2 * self.config.score_disks))
        places, real = capacity.rows("peaks", tops.flatten())
        at = images, row, column = (
            places // (rows * columns),
            places // columns % rows,
            places % columns,
        )
        centres = STRIDE * (torch.stack([column, row], 1) + 0.5)
        # Padding repeats real disks, so it is kept out of their images, where it would shrink them.
        disks = Disks.around(centres, images.where(real, -1), self.config.disk_radius)
        windows = _windows(centres, maps.log_reach[at].exp())

        domes = disks.domes(windows, self.window // STRIDE)
        [grids] = in_few_shapes(
            lambda *rows: [self._decode(maps, *rows).sigmoid()],
            (windows, images, domes),
            WINDOWS_AT_ONCE,
        )
        inside = grids >= 0.5
        scores = (grids * inside).sum((1, 2)) / inside.sum((1, 2)).clamp(min=1)
        if self.config.score_disks:
            scores = scores**4 * heights[at].sqrt()
        found = Detections(SoftMasks(windows, grids, images), scores, classes[at])
        return found, real & (scores >= min_score) & (scores > 0)

    def _decode(self, maps: Maps, windows: Tensor, images: Tensor, domes: Tensor) -> Tensor:
        """The logits of the objects whose disks are drawn in `domes`."""
        described = maps.features(windows, images, self.window // STRIDE)
        context, pools = described.tensor_split([self.config.context_channels], 1)
        inside = (4 * domes[:, None]).clamp(max=1)
        dtype = working_type(self.device)
        hints = _joined([context, pools * inside, 2 * inside], dtype)
        pixels = INPUT_GAIN * maps.pixels(windows, images, self.window)
        inputs = _joined([pixels, functional.interpolate(hints, scale_factor=STRIDE)], dtype)
        return LOGIT_GAIN * self.deconet(inputs)[:, 0] + MASK_PRIOR

    def _mask_loss(self, maps: Maps, batch: Targets) -> Tensor:
        """In a window around each of some objects, the others are dropped at random."""
        disks, reach = batch.disks, batch.reach
        chosen, real = drawn(batch.real, min(self.config.windows * len(maps.disks), len(disks)))
        # Inference has only predicted points and reaches, so neither may be relied on exactly.
        shifts = POINT_JITTER * reach[:, None] * torch.randn_like(disks.centres)
        disks = Disks(disks.centres + shifts, disks.radii, disks.images)
        growth = (REACH_JITTER * torch.randn_like(reach[chosen])).exp()
        windows = _windows(disks.centres[chosen], reach[chosen] * growth)
        images = disks.images[chosen]

        shown = (windows[:, None, :2] < disks.centres) & (disks.centres < windows[:, None, 2:])
        shown = shown.all(2) & (images[:, None] == disks.images) & batch.real
        draws = torch.rand(shown.shape, device=self.device)
        own = chosen[:, None] == torch.arange(len(disks), device=self.device)
        most = MOST_KEPT if self.config.drop_share < 1 else 1
        kept, are_kept = leading(
            own | (shown & (draws >= self.config.drop_share)), most, draws - own.float()
        )

        def summed(planes: Tensor) -> Tensor:
            return (planes.unflatten(0, kept.shape) * are_kept[..., None, None]).sum(1)

        each_window, disk = windows[:, None].expand(*kept.shape, 4).flatten(0, 1), kept.flatten()
        domes = summed(disks[disk].domes(each_window, self.window // STRIDE))
        targets = summed(batch.masks[disk].seen_through(each_window, self.window)).clamp(max=1)

        logits = self._decode(maps, windows, images, domes)
        errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        # By the objects' area and not the window's, of which a thin object fills little.
        each = errors.sum((1, 2)) / targets.sum((1, 2)).clamp(min=self.window**2 / 20)
        each = each + 1 - soft_iou(logits.sigmoid(), targets)
        return 2 * weighted_mean(each, batch.weights[images] * real)


def _windows(centres: Tensor, reach: Tensor) -> Tensor:
    half = (WINDOW_GROWTH * reach + WINDOW_MARGIN)[:, None]
    return torch.cat([centres - half, centres + half], 1)


def _joined(parts: list[Tensor], dtype: torch.dtype) -> Tensor:
    """With the channels last, which `cat` gives up where one part has a single channel."""
    return torch.cat([part.to(dtype).permute(0, 2, 3, 1) for part in parts], 3).permute(0, 3, 1, 2)

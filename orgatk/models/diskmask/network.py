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

from orgatk.models.card import Card
from orgatk.models.device import in_few_shapes, working_type
from orgatk.models.diskmask.disks import STRIDE, Disks, kept_apart, peaks
from orgatk.models.diskmask.encoder_decoder import EncoderDecoder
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
            Pooler({STRIDE: described}, self.window),
            pixel_pooler(shading, self.window),
        )

    def detect(self, maps: Maps, size: tuple[int, int], min_score: float) -> Detections:
        rows, columns = (math.ceil(side / STRIDE) for side in size)
        heights, classes = maps.disks[..., :rows, :columns].sigmoid().max(1)
        images, centres, cells = peaks(
            heights, max(MIN_PEAK, min_score**2 * self.config.score_disks)
        )
        at = images, *cells.unbind(1)
        disks = Disks.around(centres, images, self.config.disk_radius)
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
        kept = (scores >= min_score) & (scores > 0)
        return Detections(SoftMasks(windows, grids, images)[kept], scores[kept], classes[at][kept])

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        maps, truths = self.encode(batch.shading), batch.truths
        plain = torch.bincount(batch.owners, minlength=len(truths)).eq(0).nonzero()[:, 0]
        owners = torch.cat([batch.owners, plain])
        images = truths.images[owners]
        centres = kept_apart(torch.cat([batch.points, truths.centroids()[plain]]), images)
        disks = Disks.around(centres, images, self.config.disk_radius)
        reach = (truths.boxes()[owners] - centres.repeat(1, 2)).abs().amax(1)
        # Where points come from another category, a centroid can hold a pool but is no target.
        sure = len(batch.points) if self.card.points else len(disks)
        doubtful = batch.ignored, truths[owners[sure:]]
        losses = self._map_losses(maps, batch, disks[:sure], owners[:sure], reach[:sure], doubtful)
        return losses | {"mask": self._mask_loss(maps, batch, disks, owners, reach)}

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

    def _map_losses(
        self,
        maps: Maps,
        batch: Batch,
        disks: Disks,
        owners: Tensor,
        reach: Tensor,
        doubtful: tuple[SoftMasks, ...],
    ) -> dict[str, Tensor]:
        count, categories, size, _ = maps.disks.shape
        whole = maps.disks.new_tensor([0, 0, size * STRIDE, size * STRIDE])
        domes = disks.domes(whole.expand(len(disks), 4), size)
        planes = disks.images * categories + batch.classes[owners]
        targets = _summed(domes, planes, count * categories).clamp(max=1).view_as(maps.disks)

        # A disk that had to shrink counts for as much as a whole one.
        emphasis = (self.config.disk_radius / disks.radii[:, None, None]).square()
        weights = _summed((domes > 0) * emphasis, disks.images, count)
        unknown = torch.zeros_like(weights)
        for masks in doubtful:
            windows = whole.expand(len(masks), 4)
            near = Disks(masks.centroids(), whole.new_full((len(masks),), 12), masks.images)
            covered = masks.seen_through(windows, size) + near.domes(windows, size)
            unknown += _summed(covered, masks.images, count)
        weights = torch.where(weights > 0, weights, unknown == 0) * batch.weights[:, None, None]
        errors = functional.binary_cross_entropy_with_logits(maps.disks, targets, reduction="none")
        shares = domes * emphasis * batch.weights[disks.images, None, None]
        total = shares.sum().clamp(min=100 * batch.weights.max())
        misses = (maps.log_reach[disks.images] - reach.log()[:, None, None]).abs()
        return {
            "disk": (errors.sum(1) * weights).sum() / total,
            "reach": (misses * shares).sum() / total,
        }

    def _mask_loss(
        self, maps: Maps, batch: Batch, disks: Disks, owners: Tensor, reach: Tensor
    ) -> Tensor:
        """In a window around each of some objects, the others are dropped at random."""
        device = self.device
        chosen = torch.randperm(len(disks), device=device)[: self.config.windows * len(maps.disks)]
        if not len(chosen):
            return maps.disks.new_zeros(())
        # Inference has only predicted points and reaches, so neither may be relied on exactly.
        shifts = POINT_JITTER * reach[:, None] * torch.randn_like(disks.centres)
        disks = Disks(disks.centres + shifts, disks.radii, disks.images)
        growth = (REACH_JITTER * torch.randn(len(chosen), device=device)).exp()
        windows, images = (
            _windows(disks.centres[chosen], reach[chosen] * growth),
            disks.images[chosen],
        )

        shown = (windows[:, None, :2] < disks.centres) & (disks.centres < windows[:, None, 2:])
        kept = shown.all(2) & (images[:, None] == disks.images)
        kept &= torch.rand(kept.shape, device=device) >= self.config.drop_share
        kept[torch.arange(len(chosen)), chosen] = True
        window, disk = kept.nonzero().unbind(1)
        domes = disks[disk].domes(windows[window], self.window // STRIDE)
        masks = batch.truths[owners[disk]].seen_through(windows[window], self.window)
        targets = _summed(masks, window, len(chosen)).clamp(max=1)

        logits = self._decode(maps, windows, images, _summed(domes, window, len(chosen)))
        errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        # By the objects' area and not the window's, of which a thin object fills little.
        each = errors.sum((1, 2)) / targets.sum((1, 2)).clamp(min=self.window**2 / 20)
        each = each + 1 - soft_iou(logits.sigmoid(), targets)
        return 2 * (each * batch.weights[images]).sum() / batch.weights[images].sum()


def _windows(centres: Tensor, reach: Tensor) -> Tensor:
    half = (WINDOW_GROWTH * reach + WINDOW_MARGIN)[:, None]
    return torch.cat([centres - half, centres + half], 1)


def _summed(planes: Tensor, groups: Tensor, count: int) -> Tensor:
    return planes.new_zeros(count, *planes.shape[1:]).index_add_(0, groups, planes)


def _joined(parts: list[Tensor], dtype: torch.dtype) -> Tensor:
    """With the channels last, which `cat` gives up where one part has a single channel."""
    return torch.cat([part.to(dtype).permute(0, 2, 3, 1) for part in parts], 3).permute(0, 3, 1, 2)

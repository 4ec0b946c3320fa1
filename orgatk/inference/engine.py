"""Run a segmenter over images: read, tile, batch, and hand back each image's instances."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from orgatk.data.dataset import Image, Instance, Status
from orgatk.data.mask import Mask
from orgatk.errors import UnreadableImageError
from orgatk.inference.tiling import Tile, batches, stacked, tiles_of
from orgatk.models.device import fastest_precision
from orgatk.models.segmenter import Detections, Features, Segmenter

log = logging.getLogger(__name__)

PIXELS_PER_BATCH = {"cpu": 600_000, "cuda": 8_000_000}
BATCHES_READ_AT_ONCE = 4


@dataclass(frozen=True)
class Encoded:
    """A batch of tiles, after the segmenter's backbone."""

    model: Segmenter
    tiles: Sequence[Tile]
    features: Features

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.tiles[0].shading.shape[:2]
        return height, width

    def instances(self, found: Detections, pixel_threshold: float) -> list[tuple[int, Instance]]:
        """Each detection in its image's own pixels, beside the index of its tile."""
        masks, categories = found.masks.to("cpu"), self.model.card.categories
        rows = masks.images.tolist(), masks.windows.numpy(), masks.grids.numpy()

        def mask(tile: int, window: np.ndarray, grid: np.ndarray) -> Mask:
            pasted = self.tiles[tile].paste(window, grid, pixel_threshold)
            return pasted.without_fragments(self.model.min_fragment)

        return [
            (tile, Instance(mask(tile, window, grid), category, score))
            for tile, window, grid, category, score in zip(
                *rows,
                (categories[index].id for index in found.classes.tolist()),
                (round(score, 5) for score in found.scores.tolist()),
                strict=True,
            )
        ]


Work = Callable[[Encoded], list[list[Instance]]]
"""Gives the instances of each tile."""


def run(
    model: Segmenter, images: Iterable[Image], work: Work, weak: np.random.Generator | None = None
) -> Iterator[Image]:
    """Each image in turn with its new instances, or marked unreadable."""
    pixels_per_batch = PIXELS_PER_BATCH.get(model.device.type, PIXELS_PER_BATCH["cpu"])
    for group in _groups(images, BATCHES_READ_AT_ONCE * pixels_per_batch):
        tiles = [tile for image in group for tile in _read(image, model, weak)]
        found: defaultdict[Image, list[Instance]] = defaultdict(list)
        for batch in batches(tiles, pixels_per_batch):
            with torch.inference_mode(), fastest_precision(model.device):
                features = model.encode(stacked(batch, model.size_multiple).to(model.device))
                results = work(Encoded(model, batch, features))
            for tile, instances in zip(batch, results, strict=True):
                found[tile.image] += instances
        for image in group:
            if image in found:
                yield image.labeled(found[image])
            else:
                yield image.without_labels(Status.UNREADABLE)


def _groups(images: Iterable[Image], pixels: int) -> Iterator[list[Image]]:
    group: list[Image] = []
    for image in images:
        group.append(image)
        if sum(each.height * each.width for each in group) >= pixels:
            yield group
            group = []
    if group:
        yield group


def _read(image: Image, model: Segmenter, weak: np.random.Generator | None) -> list[Tile]:
    try:
        return list(tiles_of(image, model.card.framing, weak))
    except UnreadableImageError as error:
        log.warning("%s", error)
        return []

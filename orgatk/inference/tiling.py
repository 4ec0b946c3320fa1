"""Images cut into overlapping tiles, and tiles gathered into batches."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from orgatk.data.dataset import Image
from orgatk.data.mask import Mask
from orgatk.data.warp import box_to_box, mask_from_grid, translation
from orgatk.inference.poses import UPRIGHT, Pose
from orgatk.models.framing import Framing

TILE = 1536
MARGINS = 96, 320
"""An object up to twice the margin wide is whole in the tile that owns its centre."""
ROOM_TO_GROW = 1.4
"""The margin allows for objects this much wider than the largest that was labelled."""
SURE = 1e-4


@dataclass(frozen=True, eq=False)
class Tile:
    image: Image
    shading: np.ndarray
    matrix: np.ndarray
    """From the coordinates of the image's masks to the tile's."""
    core: tuple[float, float, float, float]
    """The part that no other tile owns."""

    def owns(self, mask: Mask, slack: float = 0) -> bool:
        x, y, _ = self.matrix @ (*mask.centre, 1)
        left, top, right, bottom = self.core
        return bool(left - slack <= x < right + slack and top - slack <= y < bottom + slack)

    def paste(self, window: Sequence[float], logits: np.ndarray, level: float) -> Mask:
        """The image's pixels where a soft mask's logits reach `level`."""
        to_image = self._to_image @ box_to_box((0, 0, *logits.shape), window)
        size = self.image.height, self.image.width
        return mask_from_grid(logits, to_image, *size, level, outside=math.log(SURE))

    @cached_property
    def _to_image(self) -> np.ndarray:
        return np.linalg.inv(self.matrix)


def tiles_of(image: Image, framing: Framing, poses: Sequence[Pose] = UPRIGHT) -> Iterator[Tile]:
    pixels = image.read()
    for pose in poses:
        scaled = replace(framing, scale=framing.scale * pose.scale)
        yield from _cut(image, *pose.turned(scaled.shading(pixels), scaled.matrix(image)), framing)


def _cut(image: Image, shading: np.ndarray, matrix: np.ndarray, framing: Framing) -> Iterator[Tile]:
    margin = int(np.clip(32 * math.ceil(ROOM_TO_GROW * framing.largest / 64), *MARGINS))
    for (top, bottom, *down), (left, right, *across) in itertools.product(
        _spans(shading.shape[0], margin), _spans(shading.shape[1], margin)
    ):
        core = across[0] - left, down[0] - top, across[1] - left, down[1] - top
        yield Tile(image, shading[top:bottom, left:right], translation(-left, -top) @ matrix, core)


def batches(tiles: Sequence[Tile], pixels_per_batch: int) -> Iterator[list[Tile]]:
    """Only tiles of one size share a batch, so that no result depends on its company."""
    by_size = defaultdict(list)
    for tile in tiles:
        by_size[tile.shading.shape[:2]].append(tile)
    for (height, width), alike in by_size.items():
        count = max(pixels_per_batch // (height * width), 1)
        yield from (alike[start : start + count] for start in range(0, len(alike), count))


def stacked(tiles: Sequence[Tile], multiple: int, device: torch.device) -> torch.Tensor:
    """(tiles, channels, height, width), padded with plain background."""
    height, width, channels = tiles[0].shading.shape
    padded = (side + -side % multiple for side in (height, width))
    batch = torch.zeros(len(tiles), *padded, channels, pin_memory=device.type == "cuda")
    for tile, place in zip(tiles, batch.numpy(), strict=True):
        place[:height, :width] = tile.shading
    return batch.to(device, non_blocking=True).permute(0, 3, 1, 2)


def _spans(length: int, margin: int) -> Iterator[tuple[int, int, float, float]]:
    """Each tile's start and end along one axis, and those of its core."""
    count = max(math.ceil((length - 2 * margin) / max(TILE - 2 * margin, 3 * margin)), 1)
    # Starts that are multiples of 32 keep each object at the same place in the network's grid.
    step = 32 * math.ceil((length - 2 * margin) / count / 32)
    for index in range(count):
        start, last = index * step, index == count - 1
        end = length if last else start + step + 2 * margin
        yield start, end, start + margin if index else -math.inf, math.inf if last else end - margin

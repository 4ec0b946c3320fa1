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
from orgatk.geometry.warp import box_to_box, mask_from_grid, translation
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.inference.foreground import Foreground
from orgatk.inference.tta import IDENTITY, Transform

TILE = 1536
MARGINS = 96, 320
"""An object up to twice the margin wide is whole in the tile that owns its centre."""
ROOM_TO_GROW = 1.4
"""The margin allows for objects this much wider than its octave's reach."""
SEAM_SLACK, LENGTH_SLACK = 8, 1.2
LONGEST_SHARE = 0.5
"""Of an image's longer side: the longest object that an octave is added for."""
LEAST_CANVAS = 0.1
WELL_SEEN = 16
"""An object this wide at working size needs no finer octave."""
SURE = 1e-4

Lengths = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Tile:
    image: Image
    shading: np.ndarray
    matrix: np.ndarray
    """From the coordinates of the image's masks to the tile's."""
    core: tuple[float, float, float, float]
    """The part that no other tile owns."""
    lengths: Lengths
    """Of the objects that no other octave owns, in the image's pixels."""
    most_area: float = math.inf
    """Of a find. One that fills a picture on a canvas is that picture's own outline."""

    @property
    def shortest(self) -> float:
        """The length of the least object that it may own, in its own pixels."""
        return self.lengths[0] / LENGTH_SLACK * float(np.hypot(*self.matrix[:2, 0]))

    def owns(self, mask: Mask) -> bool:
        """True for just one tile of an image."""
        return self._holds(mask, 0, 1)

    def may_own(self, mask: Mask) -> bool:
        """Two tiles could each outline an object as the other's, so their claims overlap."""
        return mask.area <= self.most_area and self._holds(mask, SEAM_SLACK, LENGTH_SLACK)

    def _holds(self, mask: Mask, slack: float, factor: float) -> bool:
        x, y, _ = self.matrix @ (*mask.centre, 1)
        (left, top, right, bottom), (shortest, longest) = self.core, self.lengths
        inside = left - slack <= x < right + slack and top - slack <= y < bottom + slack
        return bool(inside and shortest / factor <= mask.length < longest * factor)

    def paste(self, window: Sequence[float], logits: np.ndarray, level: float) -> Mask:
        """The image's pixels where a soft mask's logits reach `level`."""
        to_image = self._to_image @ box_to_box((0, 0, *logits.shape), window)
        size = self.image.height, self.image.width
        return mask_from_grid(logits, to_image, *size, level, outside=math.log(SURE))

    @cached_property
    def _to_image(self) -> np.ndarray:
        return np.linalg.inv(self.matrix)


def tiles_of(
    image: Image,
    preprocessing: Preprocessing,
    transforms: Sequence[Transform] = IDENTITY,
    min_diameter: float = 0,
) -> tuple[list[Tile], Foreground]:
    """For each transform and each octave: the image at working size, at half of that, and so on."""
    light, scale = preprocessing.light(image.read()), preprocessing.scale_of(image)
    margin = int(np.clip(32 * math.ceil(ROOM_TO_GROW * preprocessing.reach / 64), *MARGINS))
    box = light.box
    octaves = _octaves(
        (box[2] - box[0], box[3] - box[1]), preprocessing.reach / scale, min_diameter * scale
    )
    views = [
        (transform.scale / 2**n, transform, lengths)
        for n, lengths in octaves
        for transform in transforms
    ]
    tiles: list[Tile] = []
    # The finest comes last, and is made in place: a stitched field leaves no room for a copy.
    while views:
        factor, transform, lengths = views.pop()
        shading = preprocessing.split(light, scale * factor, in_place=not views)[0]
        matrix = preprocessing.matrix(image, factor)
        # Left on its canvas, a shrunk picture would look like one large object.
        left, top, right, bottom = (round(edge * scale * factor) for edge in box)
        if left < right and top < bottom:
            shading, matrix = shading[top:bottom, left:right], translation(-left, -top) @ matrix
        tiles[:0] = _cut(image, *transform.turned(shading, matrix), margin, lengths)
    if light.blank is not None and light.blank.mean() > LEAST_CANVAS:
        most_area = LONGEST_SHARE * np.count_nonzero(~light.blank)
        tiles = [replace(tile, most_area=most_area) for tile in tiles]
    return tiles, Foreground.of(shading, matrix)


def _octaves(
    sides: tuple[int, int], reach: float, smallest: float
) -> Iterator[tuple[int, Lengths]]:
    """Each beside the lengths that it answers for. `smallest` is at working size."""
    first = math.floor(math.log2(max(smallest / WELL_SEEN, 1)))
    longest = min(LONGEST_SHARE * max(sides), *sides)
    last = max(math.ceil(math.log2(longest / reach)), first)
    for octave in range(first, last + 1):
        shortest = reach * 2 ** (octave - 1) if octave > first else 0
        yield octave, (shortest, reach * 2**octave if octave < last else math.inf)


def _cut(
    image: Image, shading: np.ndarray, matrix: np.ndarray, margin: int, lengths: Lengths
) -> Iterator[Tile]:
    for (top, bottom, *down), (left, right, *across) in itertools.product(
        _spans(shading.shape[0], margin), _spans(shading.shape[1], margin)
    ):
        core = across[0] - left, down[0] - top, across[1] - left, down[1] - top
        part = shading[top:bottom, left:right]
        yield Tile(image, part, translation(-left, -top) @ matrix, core, lengths)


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

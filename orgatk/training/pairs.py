"""Batches for the generator: sketches, beside the shading that it should draw for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from orgatk.data.appearance import Sketching
from orgatk.data.dataset import Image
from orgatk.geometry.warp import translation
from orgatk.imaging.light import resized
from orgatk.synthesis.sketch import sketch
from orgatk.training.crops import crop_centre, in_view

ON_OBJECT_SHARE = 0.85
CROPS_PER_SPARE_LAYER = 4


@dataclass(frozen=True)
class Pairs:
    layers: Tensor
    """uint8 (layers, classes, size, size): every layer of every crop's sketch."""
    crops: Tensor
    """(layers,): the crop that each belongs to. Padding belongs to the one after the last."""
    shading: Tensor

    def padded(self) -> "Pairs":
        """To one of a few numbers of layers, with repeats, which batch normalisation can bear."""
        count, crops = len(self.layers), len(self.shading)
        rows = torch.arange(count + -count % math.ceil(crops / CROPS_PER_SPARE_LAYER))
        owners = self.crops[rows % count].where(rows < count, crops)
        return Pairs(self.layers[rows % count], owners, self.shading)

    def summed(self, layers: Tensor) -> Tensor:
        """Each crop's sum, from something for each layer."""
        sums = layers.new_zeros(len(self.shading) + 1, *layers.shape[1:])
        return sums.index_add(0, self.crops, layers)[:-1]


@dataclass(frozen=True)
class Patch:
    """Whole pixels that lie inside an image."""

    outlines: Image
    """The image with no pixels, and with just the objects in view."""
    working_size: tuple[int, int]
    window: tuple[slice, slice]
    shading: np.ndarray

    @classmethod
    def of(
        cls,
        image: Image,
        shading: np.ndarray,
        to_shading: np.ndarray,
        size: int,
        rng: np.random.Generator,
    ) -> "Patch":
        centre = crop_centre(image, to_shading, size, rng, ON_OBJECT_SHARE)
        height, width = shading.shape[:2]
        room = np.maximum(np.array([width, height]) - size, 0)
        left, top = np.clip(centre - size / 2, 0, room).astype(int)
        to_crop = translation(-left, -top) @ to_shading
        shown = tuple(i for i in image.objects if in_view(i, to_crop, size))
        outlines = Image(image.name, image.height, image.width, instances=shown)
        window = slice(top, top + size), slice(left, left + size)
        return cls(outlines, (height, width), window, shading[window])


def pairs_of(
    patches: Sequence[Patch], sketching: Sketching, size: int, rng: np.random.Generator
) -> Pairs:
    pairs = [_pair(patch, sketching, size, rng) for patch in patches]
    layers = torch.from_numpy(np.concatenate([drawn for drawn, _ in pairs]))
    shading = torch.from_numpy(np.concatenate([shading for _, shading in pairs]))
    crops = torch.tensor([index for index, (drawn, _) in enumerate(pairs) for _ in drawn])
    return Pairs(layers.permute(0, 3, 1, 2), crops, shading.permute(0, 3, 1, 2))


def _pair(
    patch: Patch, sketching: Sketching, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A sketch's layers and the shading, mirrored and turned alike by right angles."""
    turns, step = int(rng.integers(4)), rng.choice([-1, 1])

    def turned(layers: np.ndarray) -> np.ndarray:
        missing = [(0, 0), (0, size - layers.shape[1]), (0, size - layers.shape[2]), (0, 0)]
        return np.rot90(np.pad(layers, missing, "symmetric"), turns, (1, 2))[:, ::step]

    whole = sketch(patch.outlines, sketching)
    layers = np.stack([resized(layer, *patch.working_size)[patch.window] for layer in whole])
    drawn = layers.any((1, 2, 3)) | (np.arange(len(layers)) == 0)
    return turned(layers[drawn]), turned(patch.shading[None])

"""The light in and around objects. A large image is taken a tile at a time, to spare memory."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from orgatk.data.dataset import Image
from orgatk.geometry.cover import cover_counts
from orgatk.geometry.sheets import Sheet, sheets_of, table_of
from orgatk.geometry.warp import pixel_box
from orgatk.imaging.light import as_channels, filled

TILE = 1024
SURROUNDINGS = 8
SMOOTHING = 0.7
"""Unsmoothed, the Laplacian of a dim image measures its noise."""
FILTER_REACH = 4
GROWN = np.array([-1, -1, 1, 1])


class Tile:
    """The part of a picture that holds some boxes and their surroundings."""

    def __init__(self, pixels: np.ndarray, cover: np.ndarray, boxes: np.ndarray) -> None:
        box = np.append(boxes[:, :2].min(0), boxes[:, 2:].max(0))
        box += (SURROUNDINGS + FILTER_REACH) * GROWN
        self.left, self.top, right, bottom = pixel_box(box, *cover.shape)
        self.window = slice(self.top, bottom), slice(self.left, right)
        self.grey = cv2.GaussianBlur(as_channels(pixels[self.window], 1), (0, 0), SMOOTHING)
        self.laplacian = cv2.Laplacian(self.grey, cv2.CV_32F)
        self.cover = cv2.transpose(cover[self.window].T)
        """How many outlines hold each pixel."""
        self.free = self.cover == 0

    def levels(self, pixels: np.ndarray) -> np.ndarray:
        """Its part of any picture of the image, in grey and otherwise as it is."""
        part = pixels[self.window]
        is_plain = part.ndim == 2 and part.dtype in (np.uint8, np.uint16)
        return np.ascontiguousarray(part) if is_plain else as_channels(part, 1, keep_missing=True)

    def slices(self, boxes: np.ndarray) -> list[tuple[slice, slice]]:
        inside = np.maximum(boxes - (self.left, self.top) * 2, 0).tolist()
        return [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in inside]


class Photometer:
    """Measures a sheet's objects against the background around each, whatever the lamp."""

    def __init__(self, tile: Tile, sheet: Sheet) -> None:
        self.tile, self.sheet = tile, sheet
        self.places = list(zip(tile.slices(sheet.boxes), sheet.crops, strict=True))

    @cached_property
    def backgrounds(self) -> np.ndarray:
        """The median of the nearby pixels that are in no outline, or of them all if none is."""
        medians, grey, free = [], self.tile.grey, self.tile.free
        for window in self.tile.slices(self.sheet.boxes + SURROUNDINGS * GROWN):
            around = grey[window][free[window]]
            around = around if len(around) else grey[window].flatten()
            around.sort()  # On so few numbers, np.median takes ten times as long.
            medians.append(around.item(len(around) // 2) + around.item((len(around) - 1) // 2))
        return np.array(medians) / 2

    def transparency(self) -> np.ndarray:
        return self._means(self.tile.grey) / self._divisors

    def focus(self) -> np.ndarray:
        edges = self.tile.laplacian
        spreads = [cv2.meanStdDev(edges[at], mask=crop)[1].item() for at, crop in self.places]
        return np.square(spreads / self._divisors)

    def mean(self, levels: np.ndarray) -> np.ndarray:
        """In a grey picture of the tile, leaving out NaN and infinite levels."""
        if np.isfinite(means := self._means(levels)).all():
            return means
        known = np.isfinite(levels)
        shares = self._means(known.view(np.uint8))
        return self._means(np.where(known, levels, 0)) / np.where(shares, shares, np.nan)

    @property
    def _divisors(self) -> np.ndarray:
        return np.where(self.backgrounds, self.backgrounds, 1)

    def _means(self, levels: np.ndarray) -> np.ndarray:
        return np.array([cv2.mean(levels[at], crop)[0] for at, crop in self.places])


def tiles_of(
    image: Image, boxes: np.ndarray, pixels: np.ndarray
) -> Iterator[tuple[np.ndarray, Tile]]:
    """Each of the image's objects, whose boxes these are, is in one tile, with their indices."""
    if not len(boxes):
        return
    cover = cover_counts(table_of(image.instances, image), image.height, image.width)
    tiles, pixels = boxes[:, 1] // TILE * image.width + boxes[:, 0] // TILE, filled(pixels)
    for number in np.unique(tiles):
        members = np.flatnonzero(tiles == number)
        yield members, Tile(pixels, cover, boxes[members])


def photometers(image: Image, pixels: np.ndarray) -> Iterator[tuple[np.ndarray, Photometer]]:
    """Each measures some of the image's objects, and comes with their indices."""
    masks = table_of(image.objects, image)
    for members, tile in tiles_of(image, masks.boxes, pixels):
        for indices, sheet in sheets_of(masks, members):
            yield indices, Photometer(tile, sheet)

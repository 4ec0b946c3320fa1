"""Every object's numbers."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from orgatk.analysis.shape import DIMENSIONS, Shape, shape_of
from orgatk.data.dataset import Image, Instance
from orgatk.errors import UnreadableImageError
from orgatk.geometry.overlap import overlapped_shares
from orgatk.imaging.light import as_channels
from orgatk.synthesis.appearance import Photometer

log = logging.getLogger(__name__)
Row = dict[str, str | int | float | bool | None]
OF_THE_PICTURE = "mean_intensity", "focus"


@dataclass(frozen=True)
class Scale:
    """The unit of a whole table, and the size in it of each image's pixels."""

    unit: str
    sizes: dict[Image, float]

    @classmethod
    def of(cls, images: Sequence[Image], pixel_size: float | None = None) -> "Scale":
        if pixel_size:
            return cls("um", dict.fromkeys(images, pixel_size))
        stated = {}
        for image in images:
            with suppress(UnreadableImageError):
                stated[image] = image.pixels.pixel_size() if image.pixels else None
        known = {size for size in stated.values() if size}
        # An image that has gone is taken to be like the others, where those all agree.
        usual = min(known) if len(known) == 1 else None
        sizes = {image: size for image in images if (size := stated.get(image, usual))}
        if sizes and len(sizes) == len(images):
            return cls("um", sizes)
        if sizes:
            plain = next(image.name for image in images if image not in sizes)
            log.warning("%s has no calibration, so all is in pixels. See --pixel-size", plain)
        elif gone := [image.name for image in images if image not in stated]:
            log.warning("%s cannot be asked for its calibration, so all is in pixels", gone[0])
        return cls("px", dict.fromkeys(images, 1))

    def named(self, quantity: str, power: float) -> str:
        return quantity + ("", f"_{self.unit}", f"_{self.unit}2")[int(power)]

    @property
    def columns(self) -> list[str]:
        shape = map(self.named, Shape._fields, DIMENSIONS)
        return [*shape, *OF_THE_PICTURE, "overlapped_share", "touches_border"]


def measure_objects(image: Image, pixels: np.ndarray | None, scale: Scale) -> list[Row]:
    """A row for each object. Without `pixels`, what needs them is None."""
    masks, columns = [instance.mask for instance in image.objects], scale.columns
    factors = [scale.sizes[image] ** power for power in DIMENSIONS]
    seen: list[tuple[float | None, float | None]] = [(None, None)] * len(masks)
    if pixels is not None and masks:
        grey, photometer = as_channels(pixels, 1, keep_missing=True), Photometer(image, pixels)
        seen = [(_mean(grey[m.slices][m.pixels]), photometer(m).focus) for m in masks]
    rows: list[Row] = []
    for instance, light, share in zip(image.objects, seen, overlapped_shares(masks), strict=True):
        shape = (a * b for a, b in zip(shape_of(instance.mask), factors, strict=True))
        values = *shape, *light, float(share), touches_border(instance, image)
        rows.append(dict(zip(columns, values, strict=True)))
    return rows


def _mean(levels: np.ndarray) -> float | None:
    numbers = levels[np.isfinite(levels)]
    return float(numbers.mean()) if len(numbers) else None


def touches_border(instance: Instance, image: Image) -> bool:
    left, top, right, bottom = instance.mask.box
    return bool(left <= 0 or top <= 0 or right >= image.width or bottom >= image.height)

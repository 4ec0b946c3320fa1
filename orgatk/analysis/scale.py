"""Whether a table is in micrometres or in pixels, and where its pixel sizes come from."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from orgatk.data.dataset import Image
from orgatk.errors import UnreadableImageError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scale:
    """A table has one unit: micrometres if every outlined image has a pixel size, or pixels."""

    sizes: Mapping[tuple[object, ...], float] = field(default_factory=dict)
    """In µm, by the images' keys."""
    origin: str = "the images state no pixel size. --pixel-size gives one"

    @classmethod
    def of(cls, images: Sequence[Image], pixel_size: float | None = None) -> "Scale":
        images = [image for image in images if image.is_outlined]
        if pixel_size:
            return cls({image.key: pixel_size for image in images}, "from --pixel-size")
        stated = {}
        for image in images:
            with suppress(UnreadableImageError):
                stated[image] = image.pixels.pixel_size() if image.pixels else None
        known = {size for size in stated.values() if size}
        # An image that has gone is taken to be like the others, where those all agree.
        usual = min(known) if len(known) == 1 else None
        sizes = {image.key: size for image in images if (size := stated.get(image, usual))}
        plain = [image.title for image in images if image.key not in sizes]
        if sizes and not plain:
            return cls(sizes, "from the image files")
        if sizes:
            log.warning("%s has no calibration, so all is in pixels. See --pixel-size", plain[0])
            return cls(origin="only some images state a pixel size")
        if gone := [image.title for image in images if image not in stated]:
            log.warning("%s cannot be asked for its calibration, so all is in pixels", gone[0])
        return cls()

    def __str__(self) -> str:
        if not self.sizes:
            return f"Sizes are in pixels, since {self.origin}"
        span = sorted({min(self.sizes.values()), max(self.sizes.values())})
        return f"A pixel is {' to '.join(f'{size:g}' for size in span)} µm wide, {self.origin}"

    @property
    def unit(self) -> str:
        return "um" if self.sizes else "px"

    def pixel_size(self, image: Image) -> float | None:
        """In µm, or None if the table is in pixels."""
        return self.sizes.get(image.key)

    def pixel_area(self, image: Image) -> float:
        """In the table's unit."""
        return self.sizes.get(image.key, 1) ** 2


def in_unit(quantity: str, unit: str, power: float) -> str:
    """A column's name, such as area_um2."""
    return quantity + ("", f"_{unit}", f"_{unit}2")[int(power)]

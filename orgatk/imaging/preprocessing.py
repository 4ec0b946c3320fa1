"""How a model sees an image: at what sizes, in what colours, and with what contrast."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from orgatk import limits
from orgatk.data.dataset import Dataset, Image
from orgatk.errors import UnreadableImageError
from orgatk.geometry.warp import scaling, translation
from orgatk.imaging.exposure import Light, light_of
from orgatk.imaging.light import looks_grey, resized, split_lighting
from orgatk.imaging.softness import softness_of

IMAGES_TO_LEARN_FROM = 50
LIGHTING_SIGMA = 48
LEAST_CONTRAST = 0.01
# Images are resized only as far as it takes to bring the median object into this range.
WORKING_EXTENTS = 20, 56
SMALLEST_SEEN = 10
REACHES = 64, 176
"""Larger objects are not often whole in a training crop."""


@dataclass(frozen=True)
class Preprocessing:
    channels: int = 1
    scale: float = 1.0
    contrast: float = LEAST_CONTRAST
    """The spread of shading inside objects, which is divided out."""
    label_offset: tuple[float, float] = (0.0, 0.0)
    """From labels to their objects, in pixels. See `training.calibration`."""
    diameter: float = 40.0
    """That of a disc with the median object's area, in the image's own pixels."""
    length: float = 40.0
    """The longer side of the median object's box, at working size."""
    largest: float = 160.0
    """That of the largest object."""
    pixel_size: float | None = None
    """In µm: that of the images which `scale` is for."""
    softness: float | None = None
    """That of those images. See `data.softness`."""
    trusts_zero: bool = True
    """Take a file's zero for black. Otherwise black is worked out from each picture."""

    @classmethod
    def learnt_from(cls, labeled: Dataset, trusts_zero: bool = False) -> "Preprocessing":
        images = _filled(labeled).sample(IMAGES_TO_LEARN_FROM).images
        preprocessing = cls(channels_of(labeled), trusts_zero=trusts_zero)._measuring(labeled)
        extent = float(np.median(preprocessing._sizes(labeled)[1]))
        scale = float(np.clip(extent, *WORKING_EXTENTS)) / extent
        preprocessing = replace(
            preprocessing, scale=max(scale, preprocessing._least_scale(labeled))
        )
        spreads = []
        for image in images:
            shading = resized(preprocessing.shading_of(image), image.height, image.width)
            spreads += [shading[i.mask.slices][i.mask.pixels].std() for i in image.objects]
        contrast = max(float(np.median(spreads)), 1) * LEAST_CONTRAST
        lengths = preprocessing.scale * preprocessing._sizes(labeled)[2]
        length, largest = np.percentile(lengths, [50, 100]).tolist()
        return replace(preprocessing, contrast=contrast, length=length, largest=largest)

    def suited_to(self, labeled: Dataset) -> "Preprocessing":
        """For more training: resized as far as it takes for these objects to look familiar."""
        preprocessing, usual = self._measuring(labeled), self.diameter * self.scale
        leeway = math.sqrt(WORKING_EXTENTS[1] / WORKING_EXTENTS[0])
        leeway *= 1 + 2 / len(labeled.objects)  # The median of a few says little.
        zoom = (
            self.pixel_size / preprocessing.pixel_size
            if self.pixel_size and preprocessing.pixel_size
            else 1
        )
        working = np.clip(
            preprocessing.diameter * self.scale / zoom, usual / leeway, usual * leeway
        )
        scale = max(
            round(float(working) / preprocessing.diameter, 9), preprocessing._least_scale(labeled)
        )
        largest = max(self.largest, scale * float(preprocessing._sizes(labeled)[2].max()))
        return replace(preprocessing, scale=scale, largest=largest)

    @property
    def reach(self) -> float:
        """The longest object to look for at working size. Longer ones are sought at half of it."""
        return float(np.clip(self.largest, *REACHES))

    def zoom_of(self, image: Image) -> float:
        """How many times as magnified it is as the model's own images."""
        return image.zoom or self.calibrated_zoom(image) or 1

    def calibrated_zoom(self, image: Image) -> float | None:
        if self.pixel_size and (own := _pixel_size(image)):
            zoom = self.pixel_size / own
            return zoom if 1 / limits.ZOOM <= zoom <= limits.ZOOM else None
        return None

    def scale_of(self, image: Image) -> float:
        return self.scale / self.zoom_of(image)

    def light(self, pixels: np.ndarray) -> Light:
        return light_of(pixels, self.channels, self.contrast if self.trusts_zero else None)

    def split(
        self, light: Light, scale: float, in_place: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The shading, (height, width, channels), and the lighting. It may use `light` up."""
        size = scaled_size(light.values.shape, scale)
        values = resized(light.values, *size)
        values = values.copy() if values is light.values and not in_place else values
        blank = light.blank
        if blank is not None:
            blank = resized(blank.view(np.uint8)[..., None] * np.uint8(255), *size)[..., 0] > 127
        shading, lighting = split_lighting(values, LIGHTING_SIGMA, blank)
        shading /= np.float32(self.contrast)
        return shading, lighting + math.log(light.unit)

    def shading(self, pixels: np.ndarray) -> np.ndarray:
        return self.split(self.light(pixels), self.scale)[0]

    def shading_of(self, image: Image, octave: int = 0) -> np.ndarray:
        """Each octave halves the size."""
        return self.split(self.light(image.read()), self.scale_of(image) / 2**octave)[0]

    def matrix(self, image: Image, factor: float = 1) -> np.ndarray:
        """From the coordinates of an image's masks to those of its shading, resized by `factor`."""
        height, width = scaled_size((image.height, image.width), self.scale_of(image) * factor)
        resize = scaling(width / image.width, height / image.height)
        return resize @ translation(*np.multiply(self.label_offset, self.zoom_of(image)))

    def _measuring(self, labeled: Dataset) -> "Preprocessing":
        """With the pixel size, softness and diameter of these labels."""
        sizes = [_pixel_size(image) for image in _filled(labeled).images]
        known = sorted(size for size in sizes if size)
        usual = known[len(known) // 2] if len(known) == len(sizes) else None
        preprocessing = replace(self, pixel_size=usual, softness=softness_of(_filled(labeled)))
        return replace(
            preprocessing, diameter=round(float(np.median(preprocessing._sizes(labeled)[0])), 1)
        )

    def _least_scale(self, labeled: Dataset) -> float:
        """The small objects must stay in sight. Coarser octaves take care of the large."""
        return min(SMALLEST_SEEN / float(np.percentile(self._sizes(labeled)[0], 5)), 1)

    def _sizes(self, labeled: Dataset) -> np.ndarray:
        """The objects' diameters, extents and lengths, in pixels of the model's size."""
        sizes = [
            np.array([(i.mask.diameter, i.mask.extent, i.mask.length) for i in image.objects])
            / self.zoom_of(image)
            for image in _filled(labeled).images
        ]
        return np.concatenate(sizes).T


def channels_of(labeled: Dataset) -> int:
    images = _filled(labeled).sample(IMAGES_TO_LEARN_FROM).images
    return 1 if all(looks_grey(image.read()) for image in images) else 3


def scaled_size(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def _filled(labeled: Dataset) -> Dataset:
    return labeled.with_images(image for image in labeled.images if image.objects)


def _pixel_size(image: Image) -> float | None:
    with suppress(UnreadableImageError):
        return image.pixels.pixel_size() if image.pixels else None
    return None

"""How a model sees an image: at what size, in what colours, and with what contrast."""

import math
from dataclasses import dataclass, replace

import numpy as np

from orgatk.data.dataset import Dataset, Image
from orgatk.data.light import as_channels, looks_grey, remove_exposure, resized, split_lighting
from orgatk.data.warp import scaling, translation

IMAGES_TO_LEARN_FROM = 50
LIGHTING_SIGMA = 48
# Images are resized only as far as it takes to bring the median object into this range.
WORKING_EXTENTS = 20, 56


@dataclass(frozen=True)
class Framing:
    channels: int = 1
    scale: float = 1.0
    contrast: float = 1.0
    """The spread of shading inside objects, which is divided out."""
    label_offset: tuple[float, float] = (0.0, 0.0)
    """From labels to their objects, in pixels. See `training.calibration`."""
    diameter: float = 40.0
    """That of a disc with the median object's area, in the image's own pixels."""
    length: float = 40.0
    """The longer side of the median object's box, at working size."""

    largest: float = 160.0
    """That of the largest object."""

    @classmethod
    def learnt_from(cls, labeled: Dataset) -> "Framing":
        extent = float(np.median([instance.mask.extent for instance in labeled.objects]))
        filled = labeled.with_images(image for image in labeled.images if image.objects)
        images = filled.sample(IMAGES_TO_LEARN_FROM).images
        grey = all(looks_grey(image.read()) for image in images)
        framing = cls(1 if grey else 3, float(np.clip(extent, *WORKING_EXTENTS)) / extent)
        spreads = []
        for image in images:
            shading = resized(framing.shading(image.read()), image.height, image.width)
            spreads += [shading[i.mask.slices][i.mask.pixels].std() for i in image.objects]
        area = float(np.median([instance.mask.area for instance in labeled.objects]))
        contrast = max(float(np.median(spreads)), 1e-2)
        lengths = [max(instance.mask.shape) * framing.scale for instance in labeled.objects]
        diameter = round(2 * math.sqrt(area / math.pi), 1)
        length, largest = np.percentile(lengths, [50, 100]).tolist()
        return replace(
            framing, contrast=contrast, diameter=diameter, length=length, largest=largest
        )

    def for_diameter(self, diameter: float) -> "Framing":
        """For images at another magnification, whose median object is this wide."""
        return replace(self, scale=self.scale * self.diameter / diameter, diameter=diameter)

    def split(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shading at working size, (height, width, channels), and the lighting."""
        light = as_channels(pixels, self.channels)
        exposure = remove_exposure(light)
        light = resized(light, *self.size(*pixels.shape[:2]))
        shading, lighting = split_lighting(light, LIGHTING_SIGMA)
        shading /= np.float32(self.contrast)
        return shading, lighting + math.log(exposure)

    def shading(self, pixels: np.ndarray) -> np.ndarray:
        return self.split(pixels)[0]

    def size(self, height: int, width: int) -> tuple[int, int]:
        return max(round(height * self.scale), 1), max(round(width * self.scale), 1)

    def matrix(self, image: Image) -> np.ndarray:
        """From the coordinates of an image's masks to those of its shading."""
        height, width = self.size(image.height, image.width)
        resize = scaling(width / image.width, height / image.height)
        return resize @ translation(*self.label_offset)

"""Transparency and focus (Eq. 11 and 12), and the four classes that they make."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from orgatk.data.appearance import Appearance
from orgatk.data.dataset import Dataset, Image
from orgatk.data.mask import Mask
from orgatk.geometry.warp import pixel_box
from orgatk.imaging.light import as_channels
from orgatk.progress import track

CLASSES = "dark, blurred", "dark, sharp", "clear, blurred", "clear, sharp"
SURROUNDINGS = 8


class Photometer:
    """Measures against the background around an object, so that the lamp does not set its class."""

    def __init__(self, image: Image, pixels: np.ndarray) -> None:
        # Unsmoothed, the Laplacian of a dim image measures its noise.
        self.grey = cv2.GaussianBlur(as_channels(pixels, 1), (0, 0), 0.7)
        self.laplacian = cv2.Laplacian(self.grey, cv2.CV_32F)
        self.free = np.ones(self.grey.shape, bool)
        for instance in image.instances:
            self.free[instance.mask.slices] &= ~instance.mask.pixels

    def __call__(self, mask: Mask) -> Appearance:
        box = np.add(mask.box, SURROUNDINGS * np.array([-1, -1, 1, 1]))
        left, top, right, bottom = pixel_box(box, *self.grey.shape[:2])
        window = slice(top, bottom), slice(left, right)
        around, free = self.grey[window], self.free[window]
        background = float(np.median(around[free] if free.any() else around)) or 1.0
        transparency = self.grey[mask.slices][mask.pixels].mean() / background
        focus = self.laplacian[mask.slices][mask.pixels].var() / background**2
        return Appearance(float(f"{transparency:.5g}"), float(f"{focus:.5g}"))


def with_appearance(dataset: Dataset) -> Dataset:
    return dataset.with_images(map(measured, track(dataset.images, "Measuring appearance")))


def measured(image: Image) -> Image:
    """Objects that already have an appearance keep it: they may have moved since."""
    if all(instance.appearance for instance in image.objects):
        return image
    photometer = Photometer(image, image.read())
    instances = (replace(i, appearance=i.appearance or photometer(i.mask)) for i in image.instances)
    return replace(image, instances=tuple(instances))


def class_thresholds(images: Iterable[Image]) -> Appearance:
    """The medians over measured objects."""
    values = [i.appearance for image in images for i in image.objects if i.appearance]
    return Appearance(*np.median(values, axis=0).tolist())


def class_of(appearance: Appearance, thresholds: Appearance) -> int:
    """An index into CLASSES."""
    clear = appearance.transparency > thresholds.transparency
    return 2 * clear + (appearance.focus > thresholds.focus)

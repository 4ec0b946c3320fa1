"""Transparency and focus (Eq. 11 and 12), and the four classes that they make."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from orgatk.data.dataset import Appearance, Dataset, Image
from orgatk.data.light import as_channels
from orgatk.data.mask import Mask
from orgatk.data.warp import pixel_box
from orgatk.progress import track

CLASSES = "dark, blurred", "dark, sharp", "clear, blurred", "clear, sharp"
SURROUNDINGS = 8


def with_appearance(dataset: Dataset) -> Dataset:
    return dataset.with_images(map(measured, track(dataset.images, "Measuring appearance")))


def measured(image: Image) -> Image:
    """Objects that already have an appearance keep it: they may have moved since."""
    if all(instance.appearance for instance in image.objects):
        return image
    # Unsmoothed, the Laplacian of a dim image measures its noise.
    grey = cv2.GaussianBlur(as_channels(image.read(), 1), (0, 0), 0.7)
    free = np.ones(grey.shape, bool)
    for instance in image.instances:
        free[instance.mask.slices] &= ~instance.mask.pixels
    laplacian = cv2.Laplacian(grey, cv2.CV_32F)
    return image.labeled(
        replace(i, appearance=i.appearance or _measure(i.mask, grey, laplacian, free))
        for i in image.instances
    )


def class_thresholds(images: Iterable[Image]) -> Appearance:
    """The medians over measured objects."""
    values = [i.appearance for image in images for i in image.objects if i.appearance]
    return Appearance(*np.median(values, axis=0).tolist())


def class_of(appearance: Appearance, thresholds: Appearance) -> int:
    """An index into CLASSES."""
    clear = appearance.transparency > thresholds.transparency
    return 2 * clear + (appearance.focus > thresholds.focus)


def _measure(mask: Mask, grey: np.ndarray, laplacian: np.ndarray, free: np.ndarray) -> Appearance:
    """Both are relative to the background around the object, so the lamp does not set its class."""
    box = np.add(mask.box, SURROUNDINGS * np.array([-1, -1, 1, 1]))
    left, top, right, bottom = pixel_box(box, *grey.shape)
    around, is_free = grey[top:bottom, left:right], free[top:bottom, left:right]
    background = float(np.median(around[is_free] if is_free.any() else around)) or 1.0
    transparency = grey[mask.slices][mask.pixels].mean() / background
    focus = laplacian[mask.slices][mask.pixels].var() / background**2
    return Appearance(float(f"{transparency:.5g}"), float(f"{focus:.5g}"))

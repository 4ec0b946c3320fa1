"""Transparency and focus (Eq. 11 and 12), and the four classes that they make."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from orgatk.data.appearance import Appearance
from orgatk.data.dataset import Dataset, Image
from orgatk.imaging.photometer import photometers
from orgatk.progress import track

CLASSES = "dark, blurred", "dark, sharp", "clear, blurred", "clear, sharp"


def with_appearance(dataset: Dataset) -> Dataset:
    return dataset.with_images(map(measured, track(dataset.images, "Measuring appearance")))


def measured(image: Image) -> Image:
    """Objects that already have an appearance keep it: they may have moved since."""
    if all(instance.appearance for instance in image.objects):
        return image
    seen = {}
    for indices, photometer in photometers(image, image.read()):
        for index, *values in zip(
            indices, photometer.transparency(), photometer.focus(), strict=True
        ):
            seen[image.objects[index]] = Appearance(*(float(f"{value:.5g}") for value in values))
    instances = (replace(i, appearance=i.appearance or seen.get(i)) for i in image.instances)
    return replace(image, instances=tuple(instances))


def class_thresholds(images: Iterable[Image]) -> Appearance:
    """The medians over measured objects."""
    values = [i.appearance for image in images for i in image.objects if i.appearance]
    return Appearance(*np.median(values, axis=0).tolist())


def class_of(appearance: Appearance, thresholds: Appearance) -> int:
    """An index into CLASSES."""
    clear = appearance.transparency > thresholds.transparency
    return 2 * clear + (appearance.focus > thresholds.focus)

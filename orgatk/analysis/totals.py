"""What an image, or a group of images, holds in all."""

from orgatk.analysis.scale import Scale
from orgatk.data.dataset import Image


def total_area(image: Image, scale: Scale) -> float | None:
    """The sum of its objects' whole areas, or None if it is not outlined or is unexplained."""
    if not image.is_outlined or image.is_unexplained:
        return None
    return sum(instance.mask.area for instance in image.objects) * scale.pixel_area(image)

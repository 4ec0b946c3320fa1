"""What the generator draws from: contours, or the baseline's layers of filled masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from orgatk.choices import Style
from orgatk.data.dataset import Appearance, Dataset, Image
from orgatk.data.mask import Mask
from orgatk.data.overlap import shared_areas
from orgatk.data.warp import pixel_box
from orgatk.errors import OrgatkError
from orgatk.synthesis.appearance import CLASSES, class_of, class_thresholds, with_appearance

# A contour fades inwards over this many pixels, which tells the generator its inner side.
CONTOUR_WIDTH = 4
# Outlines of objects that the border cuts often stop this many pixels short of it.
BORDER_SLACK = 2


@dataclass(frozen=True)
class Sketcher:
    style: Style
    thresholds: Appearance

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Sketcher":
        return cls(record["style"], Appearance(**record["thresholds"]))

    def record(self) -> dict[str, Any]:
        return {"style": self.style, "thresholds": self.thresholds._asdict()}

    def __call__(self, image: Image) -> np.ndarray:
        """uint8 (layers, height, width, classes). Contours need one layer however they cross."""
        objects = image.objects
        masks = [instance.mask for instance in objects]
        layers = [0] * len(masks) if self.style == "contours" else assign_layers(masks)
        shape = max(layers, default=0) + 1, image.height, image.width, len(CLASSES)
        sketch = np.zeros(shape, np.uint8)
        for instance, mask, layer in zip(objects, masks, layers, strict=True):
            assert instance.appearance, "appearance is measured before sketching"
            ink = _contour(mask, image) if self.style == "contours" else mask.pixels * np.uint8(255)
            paper = sketch[layer, ..., class_of(instance.appearance, self.thresholds)][mask.slices]
            np.maximum(paper, ink, out=paper)
        return sketch


def contour_set(datasets: Sequence[Dataset], style: Style) -> tuple[Dataset, Sketcher]:
    """The data sets as one, measured, with class thresholds from the first."""
    parts = [with_appearance(dataset.outlined_part()) for dataset in datasets]
    sketcher = Sketcher(style, class_thresholds(parts[0].images))
    categories = {category.name: category for part in parts for category in part.used_categories()}
    merged = tuple(replace(c, id=number) for number, c in enumerate(categories.values(), 1))
    images: dict[object, Image] = {}
    for number, part in enumerate(parts, 1):
        for image in part.in_categories(merged).images:
            # An image in two sets keeps its first labels, and two images of one name stay two.
            if image.key not in images:
                images[image.key] = image
            elif image.source.encoded() != images[image.key].source.encoded():
                renamed = replace(image, name=f"set{number}/{image.name}")
                images[renamed.key] = renamed
    notes = {"sketches": sketcher.record()}
    return Dataset(tuple(images.values()), merged, name=parts[0].name, notes=notes), sketcher


def sketcher_of(dataset: Dataset) -> Sketcher:
    """The one that `contours` recorded."""
    if "sketches" not in dataset.notes:
        raise OrgatkError(f"{dataset.name} holds no contours. Make them with `orgatk contours`.")
    return Sketcher.from_record(dataset.notes["sketches"])


def recorded_sketcher(dataset: Dataset) -> Sketcher | None:
    """That of a file from `contours`, or of the generator that drew a file's images."""
    record = dataset.notes.get("sketches") or dataset.notes.get("drawn_from")
    return Sketcher.from_record(record) if record else None


def assign_layers(masks: Sequence[Mask]) -> list[int]:
    """The lowest layer for each mask on which it overlaps no earlier one."""
    overlaps = shared_areas(masks, masks) > 0
    layers: list[int] = []
    for index in range(len(masks)):
        taken = {layers[other] for other in np.flatnonzero(overlaps[index, :index])}
        layers.append(min(set(range(len(taken) + 1)) - taken))
    return layers


def _contour(mask: Mask, image: Image) -> np.ndarray:
    """Where the image's border cuts an object there is no rim, so no contour is drawn."""
    padded = np.add(mask.box, (-1, -1, 1, 1))
    left, top, right, bottom = pixel_box(padded, image.height, image.width)
    inside = mask.within(left, top, right, bottom)
    y, x = np.ogrid[top:bottom, left:right]
    to_border = np.minimum(np.minimum(y, image.height - 1 - y), np.minimum(x, image.width - 1 - x))
    rimless = inside | (to_border < BORDER_SLACK)
    depth = cv2.distanceTransform(rimless.view(np.uint8), cv2.DIST_L2, 3)
    ink = np.clip(1 - (depth - 1) / CONTOUR_WIDTH, 0, 1) * inside
    height, width = mask.pixels.shape
    return (255 * ink[mask.y - top :, mask.x - left :][:height, :width]).astype(np.uint8)

"""A quick look at many fields, with no network, to tell which kinds there are."""

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import cv2
import numpy as np

from orgatk.curation.fields import fields_of
from orgatk.data.dataset import Image
from orgatk.data.footprint import Box, Footprints
from orgatk.errors import UnreadableImageError
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.inference.foreground import Foreground
from orgatk.progress import track

log = logging.getLogger(__name__)

SCALES = 6
MOST_BLOBS = 2000


@dataclass(frozen=True, eq=False)
class Field:
    image: Image
    look: np.ndarray
    """The contrast at each scale, and then how much is dark and how much bright."""
    blobs: np.ndarray
    """(n, 4): the boxes of whatever stands out."""
    learnt: list[Box]
    """The parts that a model has been trained on."""

    @property
    def contrast(self) -> float:
        """Without the finest scale, which is mostly the camera's noise."""
        return float(self.look[1:SCALES].sum())


def survey(
    images: Sequence[Image], preprocessing: Preprocessing, known: Footprints
) -> tuple[list[Field], list[str]]:
    """The fields that are not wholly `known`, and the names of broken images."""
    fields, unreadable = [], []
    for image in track(images, "Looking"):
        try:
            learnt = known.parts_of(image.footprints(), image.whole) if known else []
            if image.whole not in learnt:
                shading = preprocessing.shading_of(image)
                blobs = _blobs(Foreground.of(shading, preprocessing.matrix(image)))
                look = _look(shading.mean(2) * preprocessing.contrast)
                fields.append(Field(image.without_labels(), look, blobs, learnt))
        except UnreadableImageError as error:
            log.warning("%s", error)
            unreadable.append(image.title)
    return fields, unreadable


def in_turns(images: Sequence[Image]) -> list[Image]:
    """With each folder and size of image taking turns, so that a rare one is not passed over."""
    batches = defaultdict(list)
    for image in images:
        batches[_folder(image), image.whole].append(image)
    return [image for turn in itertools.zip_longest(*batches.values()) for image in turn if image]


def most_varied(fields: Sequence[Field], first: Sequence[Field] = ()) -> Iterator[Field]:
    """In an order in which any first few stand for all the rest, and for every kind among them.

    Folders, sizes of image and wells take turns. The fields in `first` go before all others.
    """
    if not fields:
        return
    looks = np.sqrt([field.look for field in fields])
    looks /= looks.std(0) + 1e-9
    # Squared, so that a few fields of a kind apart outweigh small differences among the many.
    distances = np.array([np.square(looks - look).sum(1) for look in looks])
    images = [field.image for field in fields]
    places = [
        (_folder(image), image.whole, stated.get("well", image))
        for image, stated in zip(images, fields_of(images, None), strict=True)
    ]
    later = [field not in first for field in fields]
    nearest, used = np.full(len(fields), distances.max()), Counter[object]()
    left = set(range(len(fields)))
    while left:
        unlike = np.minimum(distances, nearest).sum(1)
        best = min((later[n], [used[p] for p in places[n]], unlike[n], n) for n in left)[-1]
        nearest = np.minimum(nearest, distances[best])
        used.update(places[best])
        left.remove(best)
        yield fields[best]


def _folder(image: Image) -> PurePosixPath:
    return PurePosixPath(image.name).parent


def _blobs(foreground: Foreground) -> np.ndarray:
    stats = cv2.connectedComponentsWithStats(foreground.pixels.view(np.uint8))[2][1:]
    largest = stats[np.argsort(-stats[:, cv2.CC_STAT_AREA], kind="stable")[:MOST_BLOBS]]
    corners = np.stack([largest[:, :2], largest[:, :2] + largest[:, 2:4]], 1)
    to_image = np.linalg.inv(foreground.matrix)
    return (corners @ to_image[:2, :2].T + to_image[:2, 2]).reshape(-1, 4)


def _look(shading: np.ndarray) -> np.ndarray:
    level, contrasts = shading, []
    for _ in range(SCALES):
        coarser = cv2.pyrDown(level)
        contrasts.append(cv2.absdiff(level, cv2.pyrUp(coarser, dstsize=level.shape[::-1])).mean())
        level = coarser
    return np.array([*contrasts, np.mean(shading < -0.2), np.mean(shading > 0.1)])

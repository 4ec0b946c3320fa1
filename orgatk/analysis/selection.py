"""Choose a few images or crops that stand for many."""

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import cv2
import numpy as np

from orgatk.analysis.doubt import doubt
from orgatk.curation.fields import fields_of
from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.footprint import Footprint, Footprints
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.imaging.light import eight_bit
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.progress import track

log = logging.getLogger(__name__)

LOOKED_AT_PER_PICK = 20
DOUBTFUL_PER_PICK = 2
SCALES = 4
NEARLY_BLANK = 0.35
"""Of the contrast that the livelier quarter of the candidates reach."""

Predictor = Callable[[Iterable[Image]], Iterator[Image]]


@dataclass(frozen=True, eq=False)
class Pick:
    image: Image
    box: tuple[int, int, int, int]
    look: np.ndarray
    """The contrast at each scale, and then how much is dark and how much bright."""
    doubt: float
    footprint: Footprint

    def read(self) -> np.ndarray:
        """In 8 bits, since labelling tools show deeper pictures as plain white or black."""
        left, top, right, bottom = self.box
        return eight_bit(self.image.read())[top:bottom, left:right]


def choose(
    dataset: Dataset,
    count: int,
    crop: int | None = None,
    seed: int = 0,
    predictor: Predictor | None = None,
    threshold: float = 0.5,
    known: Footprints | None = None,
) -> tuple[list[Pick], list[str]]:
    """The picks, and the names of broken images. With a predictor, from the least certain.

    No pick has a pixel in common with what is `known`.
    """
    rng = np.random.default_rng(seed)
    images = _spread_out(dataset.images, rng)[: LOOKED_AT_PER_PICK * count]
    crops_each = -(-LOOKED_AT_PER_PICK * count // len(images))
    candidates: list[Pick] = []
    unreadable = []
    seen = track(images, "Looking")
    for image in predictor(seen) if predictor else (i.without_labels() for i in seen):
        try:
            if image.status is Status.UNREADABLE:
                unreadable.append(image.name)
            else:
                new = _candidates(image, crop, threshold, known or Footprints(()), rng)
                candidates += itertools.islice(new, max(crops_each, 4))
        except UnreadableImageError as error:
            log.warning("%s", error)
            unreadable.append(image.name)
    if not candidates:
        raise OrgatkError(f"{dataset.name} has no readable image that is new to the model.")

    if predictor:
        candidates.sort(key=lambda pick: -pick.doubt)
        each = {pick.image: pick for pick in reversed(candidates) if pick.image.is_unexplained}
        candidates = list(dict.fromkeys([*candidates[: DOUBTFUL_PER_PICK * count], *each.values()]))
    else:
        # The finest scale is mostly the camera's noise.
        contrast = np.array([pick.look[1:SCALES].sum() for pick in candidates])
        least = min(NEARLY_BLANK * np.percentile(contrast, 75), np.sort(contrast)[-count:][0])
        candidates = list(itertools.compress(candidates, contrast >= least))
    return _most_typical(candidates, count), unreadable


def _folder(image: Image) -> PurePosixPath:
    return PurePosixPath(image.name).parent


def _spread_out(images: Sequence[Image], rng: np.random.Generator) -> list[Image]:
    """Shuffled, with the folders taking turns, so that a small one is not passed over."""
    folders = defaultdict(list)
    for index in rng.permutation(len(images)):
        folders[_folder(images[index])].append(images[index])
    return [image for turn in itertools.zip_longest(*folders.values()) for image in turn if image]


def _candidates(
    image: Image, crop: int | None, threshold: float, known: Footprints, rng: np.random.Generator
) -> Iterator[Pick]:
    pixels, fields = image.read(), image.footprints()
    height, width = (min(crop or side, side) for side in (image.height, image.width))
    corners = list(itertools.product(_starts(image.width, width), _starts(image.height, height)))
    for left, top in rng.permutation(corners).tolist():
        right, bottom = left + width, top + height
        parts = [field.part((left, top, right, bottom)) for field in fields]
        if known.meet(parts):
            continue
        inside = (
            i
            for i in image.objects
            if left <= i.mask.centre[0] < right and top <= i.mask.centre[1] < bottom
        )
        look = _look(pixels[top:bottom, left:right])
        unsure = doubt(inside, threshold)
        if image.is_unexplained:  # Its liveliest crops hold what was missed.
            unsure = 1 + float(look[1:SCALES].sum())
        yield Pick(image, (left, top, right, bottom), look, unsure, parts[-1])


def _starts(length: int, side: int) -> range:
    """Of crops that do not overlap, centred on the image."""
    return range(length % side // 2, length - side + 1, side)


def _look(pixels: np.ndarray) -> np.ndarray:
    level = shading = Preprocessing().shading(pixels)[..., 0] * Preprocessing.contrast
    contrasts = []
    for _ in range(SCALES):
        coarser = cv2.pyrDown(level)
        contrasts.append(np.abs(level - cv2.pyrUp(coarser, dstsize=level.shape[::-1])).mean())
        level = coarser
    return np.array([*contrasts, np.mean(shading < -0.2), np.mean(shading > 0.1)])


def _most_typical(candidates: Sequence[Pick], count: int) -> list[Pick]:
    """Each pick brings the others nearest to a pick, from the least used folder, well and image.

    Images that a model could not account for come first.
    """
    looks = np.sqrt([pick.look for pick in candidates])
    looks /= looks.std(0) + 1e-9
    distances = np.array([np.linalg.norm(looks - look, axis=1) for look in looks])
    images = [pick.image for pick in candidates]
    places = [
        (_folder(image), fields.get("well", image), image)
        for image, fields in zip(images, fields_of(images, None), strict=True)
    ]
    nearest, used = np.full(len(candidates), distances.max()), Counter[object]()
    left = list(range(len(candidates)))
    picks: list[Pick] = []
    while left and len(picks) < count:
        remaining = np.minimum(distances, nearest).sum(1)
        unexplained = [n for n in left if images[n].is_unexplained and not used[images[n]]]
        ranks = ((tuple(used[p] for p in places[n]), remaining[n], n) for n in unexplained or left)
        best = min(ranks)[-1]
        nearest = np.minimum(nearest, distances[best])
        used.update(set(places[best]))
        left.remove(best)
        picks.append(candidates[best])
    return picks

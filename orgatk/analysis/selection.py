"""Choose a few images or crops that stand for many, with a model's outlines of each."""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from orgatk.analysis.doubt import doubt, nearness
from orgatk.analysis.placement import Landmarks, fitting_sides, placed
from orgatk.analysis.variety import MOST_BLOBS, Field, in_turns, most_varied, survey
from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.footprint import Box, Footprint, Footprints
from orgatk.data.mask import Mask, boxes_of
from orgatk.errors import OrgatkError, first_few
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.progress import track
from orgatk.sources.images import encode_whole

log = logging.getLogger(__name__)

FIELDS_PER_PICK = 2, 20
"""The fewest and most that are looked at. Between these, their pixels decide."""
SURVEYED_PIXELS_PER_PICK, DOUBTED_PIXELS_PER_PICK = 20_000_000, 4_000_000
MOST_SURVEYED = 1000
WINDOW = 2048
"""The side, at working size, of the most that the model sees of a field for each pick."""
TILE_PIXELS = 600**2
"""An image this small is a tile already."""
OBJECTS_PER_CROP = 10, 20
"""A crop aims for the second, and for as few as the first if there are too few to go round."""
SLIVER = 0.1
"""Less than this share of an object is too little to outline."""

Predictor = Callable[[Iterable[Image]], Iterator[Image]]
"""Outlines each image, and keeps the finds that score under the threshold too."""


@dataclass(frozen=True, eq=False)
class Pick:
    image: Image
    box: Box
    found: tuple[Instance, ...]
    """What the model outlined, in the crop's own pixels."""
    cut: int
    """How many of those reach beyond the crop."""
    is_unexplained: bool
    """The model missed most of what stands out here."""


@dataclass(frozen=True, eq=False)
class _Window:
    """A part of a field, as the pixels of an image of its own."""

    field: Field
    box: Box
    read_field: Callable[[Image], np.ndarray]

    def read(self) -> np.ndarray:
        left, top, right, bottom = self.box
        return self.read_field(self.field.image)[top:bottom, left:right].copy()

    def encoded(self) -> bytes:
        return encode_whole(self.read(), self.pixel_size())[0]

    def pixel_size(self) -> float | None:
        return self.field.image.source.pixel_size()

    def interval(self) -> None:
        return None

    def origin(self) -> Footprint:
        return self.field.image.footprints()[-1].part(self.box)

    def as_image(self) -> Image:
        left, top, right, bottom = self.box
        return replace(self.field.image, height=bottom - top, width=right - left, pixels=self)


@dataclass(frozen=True, eq=False)
class _Outlined:
    """A window, after the model has seen it."""

    box: Box
    instances: list[Instance]
    """In the field's pixels, with those under the threshold."""
    is_unexplained: bool


@dataclass(frozen=True)
class Picker:
    predictor: Predictor
    preprocessing: Preprocessing
    threshold: float
    crop: int | None = None
    """The side of every crop. Without it, they are sized to the objects."""
    seeks_doubt: bool = False
    """Prefer what the model is least sure of."""

    def choose(
        self, dataset: Dataset, count: int, seed: int = 0, known: Footprints | None = None
    ) -> tuple[list[Pick], list[str]]:
        """The picks, and the names of broken images. No pick has a pixel of what is `known`."""
        order = np.random.default_rng(seed).permutation(len(dataset.images))
        images = in_turns([dataset.images[index] for index in order])[:MOST_SURVEYED]
        sizes = [image.height * image.width for image in images]
        images = images[: _affordable(sizes, count, SURVEYED_PIXELS_PER_PICK)]
        fields, unreadable = survey(images, self.preprocessing, known or Footprints(()))

        outlined = self._outline(self._shortlist(fields, count), count)
        filled = [f for f in outlined if len(f.blobs) or self._sure(outlined[f])]
        blank = [f.image.title for f in fields if not (len(f.blobs) or f in filled)]
        if not filled:
            log.warning("Nothing stands out in these images, and the model finds nothing")
        elif blank:
            log.info("Left out %d images that look blank: %s", len(blank), first_few(blank))
        chosen = self._doubtful(filled, outlined, count) if self.seeks_doubt else filled
        picks = self._share_out({field: outlined[field] for field in chosen or outlined}, count)
        if not picks:
            raise OrgatkError(f"{dataset.name} has no readable image that is new to the model.")
        return picks, unreadable

    def _shortlist(self, fields: Sequence[Field], count: int) -> list[Field]:
        """For the model to outline. If there is room, it may see something in a faint one."""
        lively = [field for field in fields if len(field.blobs)]
        faint = sorted((f for f in fields if not len(f.blobs)), key=lambda f: -f.contrast)
        if self.seeks_doubt:
            sizes = [min(f.image.height * f.image.width, self._window(f) ** 2) for f in fields]
            count = _affordable(sizes, count, DOUBTED_PIXELS_PER_PICK)
        return list(itertools.islice(itertools.chain(most_varied(lively), faint), count))

    def _window(self, field: Field) -> int:
        return max(round(WINDOW / self.preprocessing.scale_of(field.image)), self.crop or 0)

    def _outline(self, fields: Sequence[Field], count: int) -> dict[Field, list[_Outlined]]:
        """Of a large field, only as many windows as it may have to give crops."""
        read_field = lru_cache(1)(Image.read)
        windows = []
        for field in fields:
            side = self._window(field)
            boxes = placed(Landmarks.certain(field.blobs), field.image.whole, [side], MOST_BLOBS)
            for box, _ in itertools.islice(boxes, math.ceil(count / len(fields))):
                windows.append(_Window(field, box, read_field))

        outlined = defaultdict(list)
        images = self.predictor(window.as_image() for window in track(windows, "Outlining"))
        for window, image in zip(windows, images, strict=True):
            instances = [_moved(instance, *window.box[:2]) for instance in image.objects]
            outlined[window.field].append(_Outlined(window.box, instances, image.is_unexplained))
        return outlined

    def _sure(self, windows: Iterable[_Outlined]) -> list[Instance]:
        return [i for window in windows for i in window.instances if i.counts_at(self.threshold)]

    def _doubtful(
        self, fields: Sequence[Field], outlined: dict[Field, list[_Outlined]], count: int
    ) -> list[Field]:
        """Those that the model cannot account for, and then a variety of the least certain."""

        def doubt_in(field: Field) -> float:
            return doubt((i for each in outlined[field] for i in each.instances), self.threshold)

        unexplained = [f for f in fields if any(each.is_unexplained for each in outlined[f])]
        ranked = in_turns([field.image for field in sorted(fields, key=doubt_in, reverse=True)])
        least_certain = ranked[: FIELDS_PER_PICK[0] * count]
        fields = [f for f in fields if f in unexplained or f.image in least_certain]
        return list(most_varied(fields, unexplained))

    def _share_out(self, outlined: dict[Field, list[_Outlined]], count: int) -> list[Pick]:
        """Every field gives one crop before any gives a second."""
        found = sum(len(self._sure(windows)) for windows in outlined.values())
        objects = int(np.clip(found / count, *OBJECTS_PER_CROP))
        crops = [
            _alternating([self._crops(field, window, objects) for window in windows])
            for field, windows in outlined.items()
        ]
        return list(itertools.islice(_alternating(crops), count))

    def _crops(self, field: Field, window: _Outlined, objects: int) -> Iterator[Pick]:
        image, landmarks = field.image, self._landmarks(field, window)
        if self.crop:
            sides = [self.crop]
        elif image.height * image.width <= TILE_PIXELS:
            sides = [max(image.whole)]
        else:
            sides = fitting_sides(landmarks, window.box, objects)
        boxes = placed(landmarks, window.box, sides, objects, field.learnt)
        for number, (box, mostly_whole) in enumerate(boxes):
            if mostly_whole or self.crop or not number:
                yield Pick(image, box, *_cropped(self._sure([window]), box), window.is_unexplained)

    def _landmarks(self, field: Field, window: _Outlined) -> Landmarks:
        """The model's finds or, where it has failed, whatever stands out."""
        if window.is_unexplained or not self._sure([window]):
            centres = (field.blobs[:, :2] + field.blobs[:, 2:]) / 2
            inside = ((window.box[:2] <= centres) & (centres < window.box[2:])).all(1)
            return Landmarks.certain(field.blobs[inside])
        scores = np.array([instance.confidence for instance in window.instances])
        near = np.array([nearness(score, self.threshold) for score in scores])
        return Landmarks(
            boxes_of([instance.mask for instance in window.instances]),
            np.where(scores >= self.threshold, 1, near),
            (1 + 3 * near) / 4 if self.seeks_doubt else np.ones(len(scores)),
        )


def _affordable(sizes: Sequence[int], count: int, pixels_per_pick: int) -> int:
    """How many images of these sizes can be looked at for `count` picks."""
    fitting = np.searchsorted(np.cumsum(sizes), count * pixels_per_pick, "right")
    least, most = FIELDS_PER_PICK
    return int(np.clip(fitting, count * least, count * most))


def _alternating(sources: Sequence[Iterator[Pick]]) -> Iterator[Pick]:
    return (pick for turn in itertools.zip_longest(*sources) for pick in turn if pick)


def _moved(instance: Instance, x: int, y: int) -> Instance:
    mask = instance.mask
    return replace(instance, mask=Mask(mask.pixels, mask.x + x, mask.y + y))


def _cropped(instances: Iterable[Instance], box: Box) -> tuple[tuple[Instance, ...], int]:
    """Their parts in a crop, and how many of those are cut."""
    left, top, right, bottom = box
    found, cut = [], 0
    for instance in instances:
        part = _moved(instance, -left, -top).mask.cut_to(bottom - top, right - left)
        if part.area >= SLIVER * instance.mask.area:
            found.append(Instance(part, instance.category, instance.score))
            cut += part.area < instance.mask.area
    return tuple(found), cut

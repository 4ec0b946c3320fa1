"""The one data set type, whichever file it came from."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

import numpy as np

from orgatk.data.appearance import Appearance
from orgatk.data.footprint import Box, Footprint, Footprints, fingerprint
from orgatk.data.mask import Mask
from orgatk.data.provenance import ModelReference, Provenance
from orgatk.data.tracks import Moment, TrackPoint
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError, UnreadableImageError

MOSTLY_UNEXPLAINED = 0.7


class Pixels(Protocol):
    """Where an image's pixels come from. Each method may raise UnreadableImageError."""

    def read(self) -> np.ndarray:
        """(height, width) or (height, width, 3), in the file's own number type."""

    def encoded(self) -> bytes:
        """The image as a file."""

    def pixel_size(self) -> float | None:
        """In µm, where the file is calibrated."""

    def interval(self) -> float | None:
        """The seconds from one time point to the next, where the file is a time-lapse."""

    def origin(self) -> Footprint | None:
        """The part of a field that `pick` copied to it."""


class Status(StrEnum):
    LABELED = "labeled"
    """Its instances are all that it holds. With none, it is known to be empty."""
    PREDICTED = "predicted"
    """A model outlined it, and nobody has corrected or accepted that."""
    UNANNOTATED = "unannotated"
    """Another tool's file lists it with no objects: either empty or not yet labelled."""
    UNLABELED = "unlabeled"
    UNREADABLE = "unreadable"


@dataclass(frozen=True, eq=False, slots=True)
class Instance:
    """An object's whole mask, hidden parts included."""

    mask: Mask
    category: int = 1
    score: float | None = None
    id: int | None = None
    parent: int | None = None
    """The id of the mask that this one was unmixed from."""
    ignored: bool = False
    """A region that is neither object nor background, like COCO's crowds."""
    appearance: Appearance | None = None
    points: tuple[tuple[float, float], ...] = ()
    """Reference points for training, where they are not the centroid. Files do not keep them."""
    track: TrackPoint | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    @property
    def confidence(self) -> float:
        return 1.0 if self.score is None else self.score

    def counts_at(self, threshold: float) -> bool:
        return self.confidence >= threshold or bool(self.track and self.track.mended)


@dataclass(frozen=True, eq=False)
class Image:
    name: str
    """The path from the data set's root, with forward slashes."""
    height: int
    width: int
    pixels: Pixels | None = None
    """None once the instances have been moved, since no picture then matches them."""
    instances: tuple[Instance, ...] = ()
    status: Status = Status.LABELED
    id: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    view: View = WHOLE
    """The one that `pixels` gives."""
    zoom: float | None = None
    """How many times as magnified it is as a model's own images. Files do not keep it."""
    unexplained: float | None = None
    """The share of its foreground that none of a model's outlines accounts for."""
    moment: Moment | None = None

    def __repr__(self) -> str:
        size = f"{self.width} x {self.height}"
        return f"<Image {self.name!r}: {size}, {self.status}, {len(self.objects)} objects>"

    @property
    def key(self) -> tuple[object, ...]:
        """What tells it from the other images of its data set."""
        return self.name, *self.view.key

    @property
    def title(self) -> str:
        """What messages call it, since the scenes and time points of a file share its name."""
        return self.name + self.view.place

    @property
    def whole(self) -> Box:
        return 0, 0, self.width, self.height

    @property
    def is_outlined(self) -> bool:
        """Whether its objects can be counted."""
        return self.status in (Status.LABELED, Status.PREDICTED)

    @property
    def is_unexplained(self) -> bool:
        """Whether it shows so much that was not outlined that its count cannot be trusted."""
        return (self.unexplained or 0) > MOSTLY_UNEXPLAINED

    @cached_property
    def objects(self) -> list[Instance]:
        return [instance for instance in self.instances if not instance.ignored]

    @property
    def source(self) -> Pixels:
        if self.pixels is None:
            raise OrgatkError(
                f"{self.name}: `augment` moved these outlines, so they no longer match the real "
                "image. Draw images for them with `orgatk synth`."
            )
        return self.pixels

    def read(self) -> np.ndarray:
        pixels = self.source.read()
        height, width = pixels.shape[:2]
        if (height, width) != (self.height, self.width):
            raise UnreadableImageError(
                f"{self.source}: the image is {width} x {height}, but its labels are for "
                f"{self.width} x {self.height}. Use the image that was labelled."
            )
        return pixels

    def footprints(self) -> list[Footprint]:
        """Its own, and then the part of a field that it was cut from, if it was."""
        own = Footprint(fingerprint(self.read()))
        return [own, origin] if (origin := self.source.origin()) else [own]

    def is_among(self, others: Footprints) -> bool:
        """Whether it has any pixel in common with them. An image that cannot be read has none."""
        try:
            return bool(others) and others.meet(self.footprints())
        except UnreadableImageError:
            return False

    def labeled(self, instances: Iterable[Instance]) -> "Image":
        return replace(self, instances=tuple(instances), status=Status.LABELED, unexplained=None)

    def predicted(self, instances: Iterable[Instance]) -> "Image":
        return replace(self.labeled(instances), status=Status.PREDICTED)

    def without_labels(self, status: Status = Status.UNLABELED) -> "Image":
        return replace(self, instances=(), status=status, unexplained=None)


@dataclass(frozen=True)
class Category:
    id: int
    name: str
    extra: Mapping[str, Any] = field(default_factory=dict, compare=False)


ORGANOID = Category(1, "organoid")


@dataclass(frozen=True, eq=False)
class Dataset:
    images: tuple[Image, ...]
    categories: tuple[Category, ...] = (ORGANOID,)
    name: str = "the data set"
    """What messages call it."""
    root: Path | None = None
    """The folder or HDF5 file that holds the images, unless they are only in memory."""
    made_with: ModelReference | None = None
    threshold: float | None = None
    """Instances that score lower are kept only for mAP."""
    provenance: Provenance = field(default_factory=Provenance)
    extra: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {len(self.images)} images, {len(self.objects)} objects>"

    @property
    def objects(self) -> list[Instance]:
        return [instance for image in self.images for instance in image.objects]

    @property
    def files(self) -> Iterator[Path]:
        """Those that hold the images."""
        if self.root:
            yield self.root
            yield from (self.root / image.name for image in self.images)

    @property
    def unreadable(self) -> list[str]:
        return [image.title for image in self.images if image.status is Status.UNREADABLE]

    @property
    def is_shard(self) -> bool:
        return self.provenance.shard is not None

    @property
    def is_of_thin_objects(self) -> bool:
        return 2 * sum(instance.mask.is_thin for instance in self.objects) > len(self.objects)

    @property
    def next_id(self) -> int:
        return max((i.id or 0 for image in self.images for i in image.instances), default=0) + 1

    def with_images(self, images: Iterable[Image]) -> "Dataset":
        return replace(self, images=tuple(images))

    def with_provenance(self, **changes: Any) -> "Dataset":
        return replace(self, provenance=replace(self.provenance, **changes))

    def at_zoom(self, zoom: float | None) -> "Dataset":
        return self.with_images(replace(image, zoom=zoom) for image in self.images)

    def without_pictures(self) -> "Dataset":
        return self.with_images(replace(image, pixels=None) for image in self.images)

    def with_status(self, *statuses: Status) -> "Dataset":
        return self.with_images(image for image in self.images if image.status in statuses)

    def with_empty(self, globs: Iterable[str]) -> "Dataset":
        """The images whose path or name matches are declared to hold nothing."""
        empty = set()
        for glob in globs:
            matches = [image for image in self.images if _matches(image.name, glob)]
            if not matches:
                raise OrgatkError(f"--empty {glob} matches no image of {self.name}.")
            if filled := [i for i in matches if i.objects and i.status is Status.LABELED]:
                raise OrgatkError(f"--empty {glob} matches {filled[0].name}, which has labels.")
            empty |= {image for image in matches if image.status is not Status.UNREADABLE}
        return self.with_images(i.labeled(()) if i in empty else i for i in self.images)

    def at_threshold(self, min_score: float | None) -> "Dataset":
        """With another threshold, if one is given. A higher one also holds for mended finds."""
        if min_score is None:
            return self
        if min_score < (self.provenance.min_score or 0):
            raise OrgatkError(
                f"{self.name} holds no finds that score under {self.provenance.min_score:g}. "
                f"Predict again with --min-score {min_score:g}."
            )
        raised = min_score > (self.threshold or 0)
        images = (
            replace(image, instances=tuple(i for i in image.instances if i.confidence >= min_score))
            for image in self.images
        )
        cut = self.with_images(images).with_provenance(min_score=min_score) if raised else self
        return replace(cut, threshold=min_score)

    def confident(self) -> "Dataset":
        """Without the low-scoring tail that predictions keep for mAP."""
        if not (least := self.threshold):
            return self
        return self.with_images(
            replace(image, instances=tuple(i for i in image.instances if i.counts_at(least)))
            for image in self.images
        )

    def numbered(self) -> "Dataset":
        """With an id of its own for every image and instance, as a file will record them."""
        image_ids = unique_ids(image.id for image in self.images)
        # COCOeval reads an annotation id of 0 as "unmatched".
        ids = iter(unique_ids(i.id or None for image in self.images for i in image.instances))

        def renumbered(instance: Instance, number: int) -> Instance:
            return instance if instance.id == number else replace(instance, id=number)

        return self.with_images(
            replace(image, id=number, instances=tuple(map(renumbered, image.instances, ids)))
            for image, number in zip(self.images, image_ids, strict=True)
        )

    def labeled_part(self) -> "Dataset":
        """The images that people have labelled, which must hold at least one object."""
        part = self.with_status(Status.LABELED).confident()
        if not part.objects and self.with_status(Status.PREDICTED).objects:
            raise OrgatkError(
                f"{self.name} has no labels, only a model's finds. If they are right, make them "
                "labels with `orgatk convert --accept`."
            )
        return part.outlined_part()

    def outlined_part(self) -> "Dataset":
        """Those that people or a model have outlined, which must hold at least one object."""
        part = self.with_status(Status.LABELED, Status.PREDICTED).confident()
        if not part.objects:
            raise OrgatkError(
                f"{self.name} has no labels. Give a data set with outlined objects; "
                "`orgatk convert` makes one."
            )
        return part

    def accepted(self) -> "Dataset":
        """With a model's finds taken for labels."""
        images = (
            image.labeled(replace(i, score=None) for i in image.instances)
            if image.status is Status.PREDICTED
            else image
            for image in self.confident().images
        )
        return replace(self, images=tuple(images), made_with=None, threshold=None)

    def require_outlines(self) -> None:
        """A plate on which nothing was found still has a count, where plain images have none."""
        if not any(image.is_outlined for image in self.images):
            raise OrgatkError(
                f"{self.name} has no labels. `orgatk predict` outlines images, and "
                "`orgatk convert` reads another tool's masks."
            )

    def require_some_readable(self) -> None:
        """Work goes on past a broken image, but when all are broken the cause is another."""
        problem = None
        for image in self.images:
            try:
                image.read()
            except UnreadableImageError as error:
                problem = problem or error
            else:
                return
        raise problem or OrgatkError(f"{self.name} holds no images.")

    def sample(self, count: int | None, seed: int = 0) -> "Dataset":
        """At most `count` images, in their own order."""
        chosen = np.random.default_rng(seed).permutation(len(self.images))[:count]
        return self.with_images(self.images[index] for index in sorted(chosen))

    def in_categories(self, categories: tuple[Category, ...]) -> "Dataset":
        """The same objects under another list of categories, matched by name.

        Where both sides have just one kind of object, its names need not agree.
        """
        used = {instance.category for image in self.images for instance in image.instances}
        by_name = {category_key(category.name): category.id for category in categories}
        ids = {c.id: by_name.get(category_key(c.name)) for c in self.categories if c.id in used}
        if len(used) == len(categories) == 1:
            ids = dict.fromkeys(used, categories[0].id)
        known = {old: new for old, new in ids.items() if new is not None}
        if unknown := [c.name for c in self.categories if c.id in used - known.keys()]:
            raise OrgatkError(
                f"{self.name} has the category {unknown[0]!r}, which is not among "
                f"{', '.join(repr(c.name) for c in categories)}. Use the same names on both sides."
            )
        if all(old == new for old, new in known.items()):
            return replace(self, categories=categories)
        images = (
            replace(
                image,
                instances=tuple(replace(i, category=known[i.category]) for i in image.instances),
            )
            for image in self.images
        )
        return replace(self, images=tuple(images), categories=categories)

    def used_categories(self) -> tuple[Category, ...]:
        used = {instance.category for instance in self.objects}
        return tuple(category for category in self.categories if category.id in used)


def category_key(name: str) -> str:
    """The same for `Organoid` and `organoid `."""
    return " ".join(name.split()).casefold()


def _matches(name: str, glob: str) -> bool:
    """A star stays within one name, but `folder/*` takes all that is below the folder."""
    path = PurePosixPath(name)
    places = [path, *path.parents[:-1]] if glob.endswith("/*") else [path]
    return bool(glob.strip("./")) and any(place.match(glob) for place in places)


def unique_ids(wanted: Iterable[int | None]) -> list[int]:
    """Each id as it is, with new ones for the missing and the repeated."""
    ids = list(wanted)
    unused = set(ids) - {None}
    fresh = itertools.count(max((number or 0 for number in ids), default=0) + 1)
    result = []
    for number in ids:
        result.append(number if number is not None and number in unused else next(fresh))
        unused.discard(number)
    return result

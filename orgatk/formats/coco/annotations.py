"""Annotations as instances. There may be a million, so they are read a column at a time."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping
from itertools import compress, repeat
from typing import Any

import numpy as np

from orgatk import limits
from orgatk.data.appearance import Appearance
from orgatk.data.dataset import Category, Instance
from orgatk.data.runs import RunMask, RunTable
from orgatk.data.tracks import TrackPoint
from orgatk.errors import OrgatkError
from orgatk.formats import rle
from orgatk.formats.coco.entries import Json, key_of, whole_number, without
from orgatk.formats.json_file import parsing

log = logging.getLogger(__name__)

KEYS = {"id", "image_id", "category_id", "segmentation", "area", "bbox", "iscrowd"}
KEYS |= {"score", "parent_id", "appearance"}
TRACKED_KEYS = KEYS | TrackPoint.KEYS
NO_EXTRA: Mapping[str, Any] = {}


def parse_annotations(
    annotations: list[Json],
    name: str,
    sizes: Mapping[str, tuple[int, int]],
    categories: Mapping[str, Category],
) -> dict[str, list[Instance]]:
    """The instances of each image. Images and categories are given by their ids, as text."""
    if annotations and not any(annotation.get("segmentation") for annotation in annotations):
        raise OrgatkError(f"{name} has boxes but no masks. Export it with segmentations.")
    # CVAT flags every painted mask as a crowd, and marks its files with an `occluded` attribute.
    attributes = filter(None, map(dict.get, annotations, repeat("attributes")))
    reader = _Reader(sizes, categories, from_cvat=any("occluded" in each for each in attributes))
    for start in range(0, len(annotations), rle.MASKS_AT_ONCE):
        batch = annotations[start : start + rle.MASKS_AT_ONCE]
        try:
            reader.add(batch)
        except Exception:
            for position, annotation in enumerate(batch, start + 1):
                with parsing(name, f"annotation {annotation.get('id', position)}"):
                    reader.add([annotation])
            raise
    reader.finish(name)
    return dict(zip(sizes, reader.instances, strict=True))


class _Reader:
    def __init__(
        self,
        sizes: Mapping[str, tuple[int, int]],
        categories: Mapping[str, Category],
        from_cvat: bool,
    ) -> None:
        self.images = {key: index for index, key in enumerate(sizes)}
        self.sizes = np.array(list(sizes.values()))
        self.categories = {key: category.id for key, category in categories.items()}
        self.from_cvat = from_cvat
        self.instances: list[list[Instance]] = [[] for _ in sizes]
        self.mask_pixels = np.zeros(len(sizes), int)
        self.boxes = 0
        self.blank: list[Json] = []

    def add(self, batch: list[Json]) -> None:
        images = _looked_up([each["image_id"] for each in batch], self.images, "image")
        kinds = _looked_up([each["category_id"] for each in batch], self.categories, "category")
        shapes = [each.get("segmentation") or _box_of(each) for each in batch]
        sizes = self.sizes[images]
        table = rle.decode(list(map(rle.compressed, shapes, *sizes.T.tolist())), sizes)
        instances = zip(images, self._instances(batch, table, kinds), strict=True)
        for image, instance in compress(instances, table.areas.tolist()):
            self.instances[image].append(instance)
        np.add.at(self.mask_pixels, images, (table.boxes[:, 2:] - table.boxes[:, :2]).prod(1))
        self.blank += (batch[row] for row in np.flatnonzero(table.areas == 0))

    def finish(self, name: str) -> None:
        """Refuse what is over a limit, and say what was left out."""
        counts = np.fromiter(map(len, self.instances), int)
        for amounts, limit, what in (
            (counts, limits.OBJECTS, "objects"),
            (self.mask_pixels, limits.MASK_PIXELS, "mask pixels"),
        ):
            for key, amount in compress(zip(self.images, amounts, strict=True), amounts > limit):
                with parsing(name, f"image {key}"):
                    limits.require_at_most(amount, limit, what)
        if self.boxes:
            log.warning(
                "%s: %d objects have a box but no mask, so those places are ignored",
                *(name, self.boxes),
            )
        if self.blank:
            log.warning(
                "%s: left out %d masks with no pixels, such as annotation %s",
                *(name, len(self.blank), self.blank[0].get("id", "")),
            )

    def _instances(self, batch: list[Json], table: RunTable, kinds: list[int]) -> list[Instance]:
        keys = set().union(*batch)

        def column(key: str, parse: Callable[[Any], Any]) -> list[Any]:
            if key not in keys:
                return [None] * len(batch)
            values = map(dict.get, batch, repeat(key))
            return [None if value is None else parse(value) for value in values]

        scores = column("score", float)
        if not all(map(math.isfinite, filter(None, scores))):
            raise ValueError("its score is not a number")
        ignored = [False] * len(batch)
        if not self.from_cvat and any(map(dict.get, batch, repeat("iscrowd"))):
            ignored = [bool(int(each.get("iscrowd") or 0)) for each in batch]
        # An object with only a box must not pass for background, so its place is ignored.
        for row in (row for row, each in enumerate(batch) if not each.get("segmentation")):
            ignored[row] = True
            self.boxes += bool(batch[row].get("bbox"))
        tracks = [
            None if number is None else TrackPoint.parse(each)
            for each, number in zip(batch, column("track_id", whole_number), strict=True)
        ]
        extras: Iterable[Mapping[str, Any]] = repeat(NO_EXTRA)
        if not keys <= KEYS:
            extras = map(_extra, batch, tracks)
        return list(
            map(
                Instance,
                map(RunMask, repeat(table), range(len(batch))),
                kinds,
                scores,
                column("id", whole_number),
                column("parent_id", whole_number),
                ignored,
                column("appearance", lambda entry: Appearance(**entry) if entry else None),
                repeat(()),
                tracks,
                extras,
            )
        )


def _looked_up(ids: list[Any], known: Mapping[str, int], what: str) -> list[int]:
    found = {}
    for each in set(ids):
        if (key := key_of(each)) not in known:
            raise ValueError(f"no {what} has the id {key}")
        found[each] = known[key]
    return list(map(found.__getitem__, ids))


def _box_of(annotation: Json) -> Any:
    """In place of the segmentation that it lacks."""
    if not annotation.get("bbox"):
        return annotation["segmentation"]
    x, y, width, height = annotation["bbox"]
    return [[x, y, x + width, y, x + width, y + height, x, y + height]]


def _extra(annotation: Json, track: TrackPoint | None) -> Mapping[str, Any]:
    return without(annotation, TRACKED_KEYS if track else KEYS) or NO_EXTRA

"""Pair each image of the truth with the predictions for it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import PurePosixPath

import cv2
import numpy as np

from orgatk.data.dataset import Category, Dataset, Image, Status, category_key
from orgatk.data.footprint import Footprint, Footprints, fingerprint
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.sources.images import ImageFile
from orgatk.sources.recorded import record_of

log = logging.getLogger(__name__)
ALIKE = 0.8
"""The correlation of detail from which two pictures are one."""


def scorable(truth: Dataset) -> Dataset:
    """Another tool's images with no annotations count as empty, as they do in COCO."""
    truth.outlined_part()
    known = truth.with_status(Status.LABELED, Status.UNANNOTATED).confident()
    if not known.objects:
        log.info("%s has a model's finds and no labels, so the scores show agreement", truth.name)
        known = truth.outlined_part()
    if unknown := len(truth.images) - len(known.images):
        log.warning("%s: %d images have no labels, and are not scored", truth.name, unknown)
    return known


def pair_images(truth: Dataset, predicted: Dataset) -> list[tuple[Image, Image]]:
    """Each readable image of the truth, beside its predictions in the truth's categories."""
    partners = _partners(truth, _in_categories_of(truth, predicted))
    if absent := len(truth.images) - len(partners):
        log.warning(
            "%d images are not in %s, so their objects count as missed", absent, predicted.name
        )
    pairs = [(image, partners.get(image) or image.labeled(())) for image in truth.images]
    readable = [(ours, theirs) for ours, theirs in pairs if theirs.status is not Status.UNREADABLE]
    if len(readable) < len(pairs):
        log.warning("%d images could not be read, and are not scored", len(pairs) - len(readable))
    for ours, theirs in readable:
        _require_comparable(ours, theirs, predicted.name)
    # COCO breaks ties in score by image id.
    return sorted(readable, key=lambda pair: pair[0].id or 0)


def warn_of_training_images(truth: Dataset, trained_on: Sequence[str]) -> None:
    seen = Footprints(map(Footprint.parse, trained_on))
    if count := sum(image.is_among(seen) for image in truth.images):
        log.warning(
            "The model trained on %d of the images of %s, so these scores flatter it",
            count,
            truth.name,
        )


def _in_categories_of(truth: Dataset, predicted: Dataset) -> Dataset:
    """A category that the truth lacks gets an id of its own, so its objects match nothing."""
    true_kinds, known = truth.used_categories(), {category_key(c.name) for c in truth.categories}
    names = [category_key(category.name) for category in predicted.categories]
    if len(true_kinds) == 1 and (len(names) == 1 or known.isdisjoint(names)):
        return predicted.in_categories(true_kinds)
    if known.isdisjoint(names):
        raise OrgatkError(f"{predicted.name} and {truth.name} have no category name in common.")
    spare = max(category.id for category in truth.categories) + 1
    others = (Category(*entry) for entry in enumerate(sorted(set(names) - known), spare))
    unused = (category for category in truth.categories if category not in true_kinds)
    # Of two categories with one name, as Roboflow writes them, the later is matched.
    return predicted.in_categories((*unused, *others, *true_kinds))


def _partners(truth: Dataset, predicted: Dataset) -> dict[Image, Image]:
    """By path, or else by a base name that is unique on both sides."""
    partners: dict[Image, Image] = {}
    for key in attrgetter("key"), attrgetter("title"), _base_name:
        ours, theirs = _unique(truth.images, key), _unique(predicted.images, key)
        for name in ours.keys() & theirs.keys():
            partners.setdefault(ours[name], theirs[name])
        if len(partners) == len(truth.images):
            break
    for image, partner in partners.items():
        if difference := _difference(image, partner):
            raise OrgatkError(
                f"{partner.name} of {predicted.name} is not {image.name} of {truth.name}: it is "
                f"{difference}. Predict on {truth.name} itself."
            )

    taken = set(partners.values())
    strays = {_base_name(image) for image in predicted.images if image not in taken}
    for image in truth.images:
        if image not in partners and _base_name(image) in strays:
            raise OrgatkError(
                f"Cannot tell which image of {predicted.name} is {image.name}: several have its "
                f"base name. Predict on {truth.name} itself."
            )
    if predicted.images and not partners:
        raise OrgatkError(f"{predicted.name} has none of the images of {truth.name}.")
    return partners


def _difference(ours: Image, theirs: Image) -> str | None:
    """What shows that two images of one name are not of the same field, if anything does."""
    if ours.pixels is theirs.pixels is not None:  # A results list is on the truth's own images.
        return None
    planes = ours.view.plane, theirs.view.plane
    if all(isinstance(plane, int) for plane in planes) and planes[0] != planes[1]:
        return f"plane {planes[1]}, not {planes[0]}"
    records = record_of(ours), record_of(theirs)
    if records[0] and records[1] and records[0].fingerprint == records[1].fingerprint:
        return None
    same_view = (ours.view.channel, ours.view.plane) == (theirs.view.channel, theirs.view.plane)
    if records[1] and ours.pixels and same_view and not _same_file(ours, theirs):
        with suppress(UnreadableImageError):
            return None if _look_alike(ours.read(), theirs.read()) else "another picture"
        if records[0]:
            return "another picture"
    shorter, longer = sorted((_path(image).parts for image in (ours, theirs)), key=len)
    elsewhere = longer[-len(shorter) :] != shorter and not _same_file(ours, theirs)
    return "in another folder" if elsewhere else None


def _same_file(ours: Image, theirs: Image) -> bool:
    files = (record.file if (record := record_of(i)) else i.pixels for i in (ours, theirs))
    paths = [file.path.resolve() for file in files if isinstance(file, ImageFile)]
    return len(paths) == 2 and paths[0] == paths[1] and ours.view.upright == theirs.view.upright


def _look_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """A copy at another depth or in JPEG does, and the same well on another day does not."""
    if first.shape[:2] != second.shape[:2] or fingerprint(first) == fingerprint(second):
        return True  # Sizes that differ get a message of their own.
    a, b = (Preprocessing(trusts_zero=False).shading(pixels)[..., 0] for pixels in (first, second))
    a, b = (cv2.GaussianBlur(s, (0, 0), 1) - cv2.GaussianBlur(s, (0, 0), 6) for s in (a, b))
    return bool(abs(np.vdot(a, b)) >= ALIKE * np.linalg.norm(a) * np.linalg.norm(b))


def _require_comparable(ours: Image, theirs: Image, name: str) -> None:
    if (ours.height, ours.width) != (theirs.height, theirs.width):
        raise OrgatkError(f"{name}: {theirs.name} is not the same size as in the truth.")
    if (ours.pixels is None) != (theirs.pixels is None):
        raise OrgatkError(
            f"`augment` moved the outlines of {ours.name}, so they no longer match the real image."
        )


def _path(image: Image) -> PurePosixPath:
    return PurePosixPath(image.name)


def _base_name(image: Image) -> str:
    return _path(image).name + image.view.place


def _unique(images: Sequence[Image], key: Callable[[Image], Hashable]) -> dict[Hashable, Image]:
    groups = defaultdict(list)
    for image in images:
        groups[key(image)].append(image)
    return {name: group[0] for name, group in groups.items() if len(group) == 1}

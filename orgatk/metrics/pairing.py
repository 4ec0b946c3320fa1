"""Pair each image of the truth with the predictions for it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from pathlib import PurePosixPath

from orgatk.data.dataset import Dataset, Image, Status, fingerprint
from orgatk.errors import OrgatkError, UnreadableImageError

log = logging.getLogger(__name__)


def scorable(truth: Dataset) -> Dataset:
    """Another tool's images with no annotations count as empty, as they do in COCO."""
    truth.labeled_part()
    known = truth.with_status(Status.LABELED, Status.UNANNOTATED).confident()
    if unknown := len(truth.images) - len(known.images):
        log.warning("%s: %d images have no labels, and are not scored", truth.name, unknown)
    return known


def pair_images(truth: Dataset, predicted: Dataset) -> list[tuple[Image, Image]]:
    """By path, or else by a base name that is unique on both sides."""
    used = truth.used_categories()
    several = len({instance.category for instance in predicted.objects}) > 1 or len(used) > 1
    known = {category.name for category in truth.categories}
    extra = [c for c in predicted.categories if c.name not in known]
    spare = max(category.id for category in truth.categories) + 1
    unknown = tuple(type(c)(spare + index, c.name) for index, c in enumerate(extra))
    if several and not known & {category.name for category in predicted.categories}:
        raise OrgatkError(f"{predicted.name} and {truth.name} have no category name in common.")
    predicted = predicted.in_categories((*truth.categories, *unknown) if several else used)

    partners: dict[Image, Image] = {}
    keys: list[Callable[[Image], Hashable]] = [_path, _base_name]
    for key in keys:
        ours, theirs = _unique(truth.images, key), _unique(predicted.images, key)
        taken = set(partners.values())
        for name in ours.keys() & theirs.keys():
            if theirs[name] not in taken:
                partners.setdefault(ours[name], theirs[name])

    taken, lonely = set(partners.values()), [i for i in truth.images if i not in partners]
    strays = {_base_name(image) for image in predicted.images if image not in taken}
    if doubtful := [image.name for image in lonely if _base_name(image) in strays]:
        raise OrgatkError(
            f"Cannot tell which image of {predicted.name} is {doubtful[0]}: several have its base "
            f"name. Predict on {truth.name} itself."
        )
    if predicted.images and not partners:
        raise OrgatkError(f"{predicted.name} has none of the images of {truth.name}.")
    if lonely:
        log.warning(
            "%d images are not in %s, so their objects count as missed", len(lonely), predicted.name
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
    seen, count = set(trained_on), 0
    for image in truth.images:
        try:
            count += fingerprint(image.read()) in seen
        except UnreadableImageError:
            continue  # Scoring a file of predictions needs no pixels.
    if count:
        log.warning(
            "The model trained on %d of the images of %s, so these scores flatter it",
            count,
            truth.name,
        )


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
    return _path(image).name


def _unique(images: Sequence[Image], key: Callable[[Image], Hashable]) -> dict[Hashable, Image]:
    groups = defaultdict(list)
    for image in images:
        groups[key(image)].append(image)
    return {name: group[0] for name, group in groups.items() if len(group) == 1}

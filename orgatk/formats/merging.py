"""Several data sets as one."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orgatk.data import shards
from orgatk.data.dataset import Category, Dataset, Image, Status
from orgatk.errors import OrgatkError
from orgatk.formats.categories import spellings
from orgatk.formats.json_file import parsing

log = logging.getLogger(__name__)

TRUST = {Status.LABELED: 3, Status.PREDICTED: 2, Status.UNANNOTATED: 1}


def merged(parts: Sequence[Dataset]) -> Dataset:
    name = f"{parts[0].name} and the rest"
    if not any(part.is_shard for part in parts):
        return combined(parts, name)
    with parsing(name, "a shard's record"):
        return shards.joined(parts)


def combined(parts: Sequence[Dataset], name: str) -> Dataset:
    """Categories match by name. An image's later entry wins, if that knows as much."""
    if len({part.made_with and part.made_with.sha256 for part in parts}) > 1:
        raise OrgatkError(f"{name}: the files do not all come from one model, so they cannot mix.")
    names = spellings(category.name for part in parts for category in part.used_categories())
    categories = (
        tuple(Category(*entry) for entry in enumerate(names.values(), 1)) or parts[0].categories
    )
    roots = [part.root.resolve() for part in parts if part.root]
    together = len(roots) == len(parts) and len({root.anchor for root in roots}) == 1
    root = Path(os.path.commonpath(roots)) if together else None
    if root and len(set(roots)) > 1 and not all(each.is_dir() for each in roots):
        root = None  # Images that are in HDF5 files get written out afresh.

    images: dict[object, Image] = {}
    repeated = 0
    for number, part in enumerate(parts, 1):
        prefix = (
            part.root.resolve().relative_to(root) if root and part.root else Path(f"set{number}")
        )
        for image in part.in_categories(categories).images:
            image = replace(image, name=(prefix / image.name).as_posix())
            earlier = images.setdefault(image.key, image)
            repeated += earlier is not image and earlier.status is image.status is Status.LABELED
            if TRUST.get(image.status, 0) >= TRUST.get(earlier.status, 0):
                images[image.key] = image
    if repeated:
        log.warning("%d images are labelled twice, and keep the later labels", repeated)
    thresholds = {part.threshold for part in parts}
    if len(thresholds) > 1:
        raise OrgatkError(f"{name}: the files have different score thresholds, so they cannot mix.")
    return Dataset(
        tuple(images.values()), categories, name, root, parts[0].made_with, thresholds.pop()
    )

"""Several data sets as one."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orgatk.curation import shards
from orgatk.data.dataset import Category, Dataset, Image, Status
from orgatk.errors import OrgatkError
from orgatk.formats.categories import spellings
from orgatk.formats.json_file import parsing
from orgatk.resuming.digest import picture_stamp

log = logging.getLogger(__name__)

TRUST = {Status.LABELED: 3, Status.PREDICTED: 2, Status.UNANNOTATED: 1}


def merged(parts: Sequence[Dataset]) -> Dataset:
    """Shards as one process would have given them. Of other data sets, the later labels win."""
    name = f"{parts[0].name} and the rest"
    if any(part.is_shard for part in parts):
        with parsing(name, "a shard's record"):
            return shards.joined(parts)
    if len({part.made_with and part.made_with.sha256 for part in parts}) > 1:
        raise OrgatkError(f"{name}: the files do not all come from one model, so they cannot mix.")
    if len({part.threshold for part in parts}) > 1:
        raise OrgatkError(f"{name}: the files have different score thresholds, so they cannot mix.")
    return replace(union(parts, name), made_with=parts[0].made_with, threshold=parts[0].threshold)


def union(parts: Sequence[Dataset], name: str) -> Dataset:
    """Categories match by name. An image's later entry wins, if that knows as much."""
    categories, root = common_categories(parts), _common_root(parts)
    images: dict[object, Image] = {}
    folders: dict[str, Path] = {}
    repeated = 0
    for number, part in enumerate(parts, 1):
        place = part.root.resolve().relative_to(root) if root and part.root else None
        for image in part.in_categories(categories).images:
            # With no root to go by, a picture is known by its name and content.
            folder = place or folders.setdefault(picture_stamp(image), Path(f"set{number}"))
            image = replace(image, name=(folder / image.name).as_posix())
            earlier = images.setdefault(image.key, image)
            repeated += earlier is not image and earlier.status is image.status is Status.LABELED
            if TRUST.get(image.status, 0) >= TRUST.get(earlier.status, 0):
                images[image.key] = image
    if repeated:
        log.warning("%d images are labelled twice, and keep the later labels", repeated)
    return Dataset(tuple(images.values()), categories, name, root)


def common_categories(parts: Sequence[Dataset]) -> tuple[Category, ...]:
    """One for each name that any of them uses."""
    names = spellings(category.name for part in parts for category in part.used_categories())
    return tuple(Category(*entry) for entry in enumerate(names.values(), 1)) or parts[0].categories


def _common_root(parts: Sequence[Dataset]) -> Path | None:
    """Without one, as for images in several HDF5 files, they get written out afresh."""
    roots = [part.root.resolve() for part in parts if part.root]
    if len(roots) < len(parts) or len({root.anchor for root in roots}) > 1:
        return None
    shared = len(set(roots)) == 1 or all(root.is_dir() for root in roots)
    return Path(os.path.commonpath(roots)) if shared else None

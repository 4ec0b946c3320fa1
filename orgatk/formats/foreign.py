"""Another tool's COCO file, with its images as that tool had them."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from orgatk.data.dataset import Dataset, Image
from orgatk.errors import UnreadableImageError
from orgatk.formats.categories import with_tidy_categories
from orgatk.sources.images import ImageFile

CAN_BE_TURNED = {".jpg", ".jpeg"}


def as_meant(dataset: Dataset) -> Dataset:
    return with_tidy_categories(dataset.with_images(map(_as_shown, dataset.images)))


def short_names(name: str) -> list[str]:
    """Label Studio records a path on its server, and puts an id before an uploaded file's name."""
    base = PurePosixPath(unquote(name).replace("\\", "/").replace("=", "/")).name
    return [base, re.sub(r"^[0-9a-f]{8}-", "", base)]


def by_short_names(names: list[str], places: list[Path]) -> tuple[Path, list[str]] | None:
    """The first folder that holds the images by their base names, if those all differ."""
    for form in zip(*map(short_names, names), strict=True):
        for place in places if len(set(form)) == len(set(names)) else ():
            if (place / form[0]).is_file() or (place / form[-1]).is_file():
                return place, list(form)
    return None


def _as_shown(image: Image) -> Image:
    """CVAT, Label Studio and Roboflow turn a photograph as its EXIF tag says.

    A size that fits only the stored pixels shows that this tool did not.
    """
    file = image.pixels
    if isinstance(file, ImageFile) and file.path.suffix.lower() in CAN_BE_TURNED:
        with suppress(UnreadableImageError):
            turned = replace(file, view=replace(file.view, upright=True))
            if file.is_turned() and turned.size() == (image.height, image.width):
                return replace(image, pixels=turned, view=turned.view)
    return image

"""One short text that changes when any input or setting of some work does."""

import hashlib
from pathlib import Path

from orgatk.builtin import located
from orgatk.data.dataset import Dataset, Image
from orgatk.errors import AmbiguousStackError, UnreadableImageError
from orgatk.progress import track
from orgatk.resuming.packing import packed
from orgatk.sources.recorded import checksum


def digest(*parts: object) -> str:
    """Files and data sets count by their content, wherever they are. All else is by its repr."""
    result = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with located(part).open("rb") as file:
                result.update(hashlib.file_digest(file, "sha256").digest())
        elif isinstance(part, Dataset):
            result.update(repr((part.categories, part.threshold)).encode())
            for image in track(part.images, "Checking images"):
                result.update(f"{picture_stamp(image)} {image.status}".encode())
                result.update(packed(image.instances))
        else:
            result.update(f"{part!r}\n".encode())
    return result.hexdigest()[:24]


def picture_stamp(image: Image) -> str:
    """Its name and a checksum of its file, or of its own planes in a stack."""
    try:
        content = image.pixels and checksum(image.pixels)
    except (UnreadableImageError, AmbiguousStackError):
        content = None
    return ascii((image.name, image.height, image.width, image.view.record(), content))

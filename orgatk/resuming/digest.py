"""One short text that changes when any input or setting of some work does."""

import hashlib
import zlib
from pathlib import Path

from orgatk.builtin import located
from orgatk.data.dataset import Dataset, Image
from orgatk.errors import UnreadableImageError
from orgatk.progress import track
from orgatk.resuming.packing import packed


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
    """Its name and a checksum of its file, which is far quicker than decoding it."""
    try:
        checksum = image.pixels and zlib.crc32(image.pixels.encoded())
    except UnreadableImageError:
        checksum = None
    return ascii((image.name, image.height, image.width, image.view.record(), checksum))

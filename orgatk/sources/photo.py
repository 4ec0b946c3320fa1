"""PNG, JPEG and BMP files, which hold one plane."""

from collections.abc import Callable
from typing import BinaryIO

import imagecodecs
import numpy as np
import PIL.ExifTags
import PIL.Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from orgatk import limits
from orgatk.sources.source import Position, Scene, Source

READERS: dict[bytes, Callable[[BinaryIO], PIL.Image.Image]] = {
    b"\x89PNG": PngImageFile,
    b"\xff\xd8\xff": JpegImageFile,
    b"BM": BmpImageFile,
}


def open_picture(file: BinaryIO) -> PIL.Image.Image:
    """`PIL.Image.open` would refuse a stitched well as too large, so our own limit is used."""
    start = file.read(4)
    file.seek(0)
    for signature, reader in READERS.items():
        if start.startswith(signature):
            image = reader(file)
            limits.require_size(image.height, image.width)
            return image
    raise PIL.UnidentifiedImageError


def open_source(file: BinaryIO) -> Source:
    image = open_picture(file)

    def read(_: Position) -> np.ndarray:
        if image.format == "PNG":
            file.seek(0)
            return imagecodecs.png_decode(file.read())  # Pillow would cut 16-bit colour to 8.
        return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))

    # Pillow would decode a whole PNG to look for EXIF data after its pixels.
    tags = image.getexif() if "exif" in image.info else {}
    return Source(
        str(image.format),
        [Scene(image.height, image.width, read)],
        orientation=int(tags.get(PIL.ExifTags.Base.Orientation, 1)),
        description=str(image.info.get("Description", "")),
    )

"""Image files."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps
import tifffile

from orgatk import limits
from orgatk.data.view import WHOLE, View
from orgatk.errors import AmbiguousStackError, UnreadableImageError
from orgatk.formats import tiff
from orgatk.formats.stacks import picture_of

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"}
SIDEWAYS = {5, 6, 7, 8}
"""The EXIF orientations that swap width and height."""

# Pillow's own limit is below a stitched well. Ours is checked before any decoding.
PIL.Image.MAX_IMAGE_PIXELS = None


class ImageSource(ABC):
    """An image file, wherever it is kept."""

    view: View

    @abstractmethod
    def open(self) -> BinaryIO: ...

    def encoded(self) -> bytes:
        with reading(self), self.open() as file:
            return file.read()

    def read(self) -> np.ndarray:
        """(height, width) or (height, width, 3), without alpha."""
        data = self.encoded()
        with reading(self):
            pixels = _decode(data, self.view)
            if pixels.dtype.kind == "f" and not np.isfinite(pixels).any():
                raise ValueError("it holds nothing but NaN or infinite values")
        if pixels.ndim == 3:
            return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
        return pixels

    def size(self) -> tuple[int, int]:
        """Height and width, from the header alone."""
        with reading(self), self.open() as file:
            if is_tiff(file):
                with tifffile.TiffFile(file) as opened:
                    page = opened.pages.first
                    return limits.require_size(page.imagelength, page.imagewidth)
            width, height = (image := open_picture(file)).size
            sideways = self.view.upright and _orientation(image) in SIDEWAYS
            return (width, height) if sideways else (height, width)

    def is_turned(self) -> bool:
        """Whether EXIF data has viewers show it in another way than it is stored."""
        with reading(self), self.open() as file:
            return not is_tiff(file) and _orientation(open_picture(file)) != 1

    def pixel_size(self) -> float | None:
        with reading(self), self.open() as file:
            return tiff.pixel_size(file) if is_tiff(file) else None


@dataclass(frozen=True)
class ImageFile(ImageSource):
    path: Path
    view: View = WHOLE

    def __str__(self) -> str:
        return str(self.path)

    def open(self) -> BinaryIO:
        return self.path.open("rb")


@dataclass(frozen=True, eq=False)
class EncodedImage(ImageSource):
    data: bytes
    view: View = WHOLE

    def __str__(self) -> str:
        return "an image in memory"

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the image."""
    try:
        yield
    except FileNotFoundError:
        raise UnreadableImageError(
            f"{source}: no such image. If the images have moved, give --images DIR."
        ) from None
    except PIL.UnidentifiedImageError:
        raise UnreadableImageError(f"{source}: not a PNG, JPEG, TIFF or BMP image.") from None
    except AmbiguousStackError as error:
        raise AmbiguousStackError(f"{source}: {error}.") from None
    except Exception as error:  # Each codec has error types of its own.
        raise UnreadableImageError(f"{source}: cannot read the image ({error}).") from error


def is_tiff(file: BinaryIO) -> bool:
    start = file.read(8)
    file.seek(0)
    return bool(imagecodecs.tiff_check(start))


def open_picture(file: BinaryIO) -> PIL.Image.Image:
    image = PIL.Image.open(file, formats=("PNG", "JPEG", "BMP"))
    limits.require_size(image.height, image.width)
    return image


def encode_png(pixels: np.ndarray) -> bytes:
    """A camera's noise leaves no repeats worth searching for."""
    quick = {"strategy": imagecodecs.PNG.STRATEGY.RLE, "filter": imagecodecs.PNG.FILTER.SUB}
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=1, **quick))


def encode_whole(pixels: np.ndarray, pixel_size: float | None) -> tuple[bytes, str]:
    """A file that loses neither depth nor calibration, and its suffix."""
    if pixels.dtype == np.uint8 and not pixel_size:
        return encode_png(pixels), ".png"
    return tiff.encode(pixels, pixel_size), ".tif"


def _orientation(image: PIL.Image.Image) -> int:
    """Pillow decodes a whole PNG to look for EXIF data, which cameras put only in JPEG."""
    return 1 if image.format == "PNG" else image.getexif().get(PIL.ExifTags.Base.Orientation, 1)


def _decode(data: bytes, view: View) -> np.ndarray:
    if is_tiff(file := io.BytesIO(data)):
        return tiff.decode(data, view)
    image = open_picture(file)
    if image.format == "PNG":
        pixels = imagecodecs.png_decode(data)  # Pillow would cut 16-bit colour to 8.
    else:
        image = PIL.ImageOps.exif_transpose(image) if view.upright else image
        pixels = np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
    return picture_of(pixels, "YXS"[: pixels.ndim], view)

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
import PIL.PngImagePlugin
import tifffile

from orgatk import limits
from orgatk.data.footprint import Footprint
from orgatk.data.view import WHOLE, View
from orgatk.errors import AmbiguousStackError, UnreadableImageError
from orgatk.sources import tiff
from orgatk.sources.stacks import picture_of

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"}
ORIGIN = "orgatk cut this from "
ORIENTATION = PIL.ExifTags.Base.Orientation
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
            return (is_tiff(file) and tiff.gathered(file)) or file.read()

    def read(self) -> np.ndarray:
        """(height, width) or (height, width, 3), without alpha."""
        with reading(self), self.open() as file:
            pixels = _decode(file, self.view)
            if pixels.dtype.kind == "f" and not np.isfinite(pixels).any():
                raise ValueError("it holds nothing but NaN or infinite values")
        if self.view.upright:
            pixels = _upright(pixels, self.orientation()[1])
        if pixels.ndim == 3:
            return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
        return pixels

    def size(self) -> tuple[int, int]:
        """Height and width, from the header alone."""
        with reading(self), self.open() as file:
            if is_tiff(file):
                with tifffile.TiffFile(file) as opened:
                    page = opened.pages.first
                    height, width = limits.require_size(page.imagelength, page.imagewidth)
            else:
                width, height = open_picture(file).size
        sideways = self.view.upright and self.orientation()[1] in SIDEWAYS
        return (width, height) if sideways else (height, width)

    def orientation(self) -> tuple[str, int]:
        """The file's format, and its tag for how to turn it for display. 1 is not at all."""
        with reading(self), self.open() as file:
            if is_tiff(file):
                with tifffile.TiffFile(file) as opened:
                    return "TIFF", int(opened.pages.first.tags.valueof(ORIENTATION, 1))
            image = open_picture(file)
            # Pillow would decode a whole PNG to look for EXIF data after its pixels.
            tags = image.getexif() if "exif" in image.info else {}
            return str(image.format), int(tags.get(ORIENTATION, 1))

    def is_turned(self) -> bool:
        return self.orientation()[1] in range(2, 9)

    def axes(self) -> dict[str, int]:
        """The length of each axis of a stack, by tifffile's letters and outermost first."""
        with reading(self), self.open() as file:
            return tiff.stack_axes(file) if is_tiff(file) else {}

    def pixel_size(self) -> float | None:
        with reading(self), self.open() as file:
            return tiff.pixel_size(file) if is_tiff(file) else None

    def interval(self) -> float | None:
        return None

    def origin(self) -> Footprint | None:
        with reading(self), self.open() as file:
            if is_tiff(file):
                with tifffile.TiffFile(file) as opened:
                    text = opened.pages.first.description
            else:
                text = open_picture(file).info.get("Description", "")
        return Footprint.parse(str(text).removeprefix(ORIGIN)) if ORIGIN in str(text) else None


@dataclass(frozen=True)
class ImageFile(ImageSource):
    path: Path
    view: View = WHOLE
    moved: bool = False
    """The user has said which folder it is in."""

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
        moved = "If the images have moved, give --images DIR"
        remedy = "--images must hold it at that path" if getattr(source, "moved", False) else moved
        raise UnreadableImageError(f"{source}: no such image. {remedy}.") from None
    except PIL.UnidentifiedImageError:
        raise UnreadableImageError(f"{source}: not a PNG, JPEG, TIFF or BMP image.") from None
    except AmbiguousStackError as error:
        raise AmbiguousStackError(f"{source}: {error}.") from None
    except Exception as error:  # Each codec has error types of its own.
        cause = "it is truncated or damaged" if isinstance(error, LookupError) else error
        raise UnreadableImageError(f"{source}: cannot read the image ({cause}).") from error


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


def encode_whole(
    pixels: np.ndarray, pixel_size: float | None, origin: Footprint | None = None
) -> tuple[bytes, str]:
    """A file that loses neither depth nor calibration nor origin, and its suffix."""
    text = f"{ORIGIN}{origin}" if origin else None
    if pixels.dtype != np.uint8 or pixel_size:
        return tiff.encode(pixels, pixel_size, text), ".tif"
    if not text:
        return encode_png(pixels), ".png"
    file, notes = io.BytesIO(), PIL.PngImagePlugin.PngInfo()
    notes.add_text("Description", text)
    PIL.Image.fromarray(pixels).save(file, "PNG", pnginfo=notes, compress_level=1)
    return file.getvalue(), ".png"


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    pixels = pixels.swapaxes(0, 1) if orientation in SIDEWAYS else pixels
    down, across = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::down, ::across])


def _decode(file: BinaryIO, view: View) -> np.ndarray:
    if is_tiff(file):
        return tiff.decode(file, view)
    image = open_picture(file)
    if image.format == "PNG":
        file.seek(0)
        pixels = imagecodecs.png_decode(file.read())  # Pillow would cut 16-bit colour to 8.
    else:
        pixels = np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
    return picture_of(pixels, "YXS"[: pixels.ndim], view)

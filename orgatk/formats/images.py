"""Image files. EXIF rotation is not applied, as in COCO and ISAT."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import tifffile

from orgatk.errors import UnreadableImageError

TIFF_SUFFIXES = {".tif", ".tiff"}
SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp"} | TIFF_SUFFIXES


@dataclass(frozen=True)
class ImageFile:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def encoded(self) -> bytes:
        with reading(self):
            return self.path.read_bytes()

    def read(self) -> np.ndarray:
        return decode(self.encoded(), self)

    def size(self) -> tuple[int, int]:
        """Height and width, from the header alone."""
        with reading(self):
            if self.path.suffix.lower() in TIFF_SUFFIXES:
                with tifffile.TiffFile(self.path) as tiff:
                    return tiff.pages.first.imagelength, tiff.pages.first.imagewidth
            with PIL.Image.open(self.path) as image:
                return image.height, image.width


@dataclass(frozen=True, eq=False)
class EncodedImage:
    """An image file in memory."""

    data: bytes

    def encoded(self) -> bytes:
        return self.data

    def read(self) -> np.ndarray:
        return decode(self.data, "an image in memory")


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
    except Exception as error:  # Each codec has error types of its own.
        raise UnreadableImageError(f"{source}: cannot read the image ({error}).") from error


def decode(data: bytes, source: object) -> np.ndarray:
    """(height, width) or (height, width, 3), without alpha."""
    with reading(source):
        if imagecodecs.png_check(data):
            pixels = imagecodecs.png_decode(data)  # Pillow would cut 16-bit colour to 8.
        elif imagecodecs.tiff_check(data):
            pixels = _decode_tiff(data)
        else:
            with PIL.Image.open(io.BytesIO(data)) as image:
                pixels = np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            raise ValueError("it holds NaN or infinite values")
    if pixels.ndim == 3:
        return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    return pixels


def encode_png(pixels: np.ndarray) -> bytes:
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=1))


def _decode_tiff(data: bytes) -> np.ndarray:
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        if series.axes not in ("YX", "YXS", "SYX"):
            raise ValueError(f"it is a stack, {series.axes} {series.shape}: save one plane of it")
        pixels = np.moveaxis(series.asarray(), 0, -1) if series.axes == "SYX" else series.asarray()
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            return page.colormap.T[pixels]
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            return (2**page.bitspersample - 1) - pixels
        return pixels

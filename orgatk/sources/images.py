"""One picture of an image file, wherever the file is kept."""

import io
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

import imagecodecs
import numpy as np
import PIL.Image
import PIL.PngImagePlugin

from orgatk.data.footprint import Footprint, fingerprint
from orgatk.data.view import WHOLE, View
from orgatk.errors import AmbiguousStackError, UnreadableImageError
from orgatk.sources import opening, stacks, tiff
from orgatk.sources.opening import FORMAT_NAMES
from orgatk.sources.source import CHANNEL, DEPTH, Scene, Source

ORIGIN = "orgatk cut this from "
SIDEWAYS = {5, 6, 7, 8}
"""The EXIF orientations that swap width and height."""
SELF_CONTAINED = {"PNG", "JPEG", "BMP", "TIFF"}


class ImageSource(ABC):
    """Whatever it is asked for costs no more than the planes that its view shows."""

    view: View

    @abstractmethod
    def file_bytes(self) -> bytes: ...

    def beside(self, name: str, view: View) -> "ImageSource":
        """Another file, by its path from this one's folder."""
        raise FileNotFoundError(name)

    def opened(self) -> AbstractContextManager[Source]:
        return opening.open_stream(io.BytesIO(self.file_bytes()))

    def seen_as(self, view: View) -> Self:
        return replace(self, view=view)  # type: ignore[type-var]

    def read(self) -> np.ndarray:
        """(height, width) or (height, width, 3), without alpha."""
        with reading(self):
            pixels = stacks.projected(self._planes(), self.view.plane)
            if pixels.dtype.kind == "f" and not np.isfinite(pixels).any():
                raise ValueError("it holds nothing but NaN or infinite values")
        if self._own_view.upright:
            pixels = _upright(pixels, self.orientation()[1])
        if region := self._own_view.region:
            pixels = pixels[region[1] : region[3], region[0] : region[2]].copy()
        if pixels.ndim == 3:
            return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
        return pixels

    def is_part(self) -> bool:
        """Whether it is taken from more than a file of one plane, which any tool can open."""
        if self._own_view.files or self._own_view.region:
            return True
        with reading(self), self.opened() as source:
            return not (source.is_one_plane and source.format in SELF_CONTAINED)

    def encoded(self) -> bytes:
        """Its own file, or for a part a TIFF of just the picture."""
        if self.is_part():
            return tiff.encode(self.read(), self.pixel_size(), interval=self.interval())
        with reading(self):
            return self.file_bytes()

    def checksum(self) -> int:
        """Of a plain file's bytes, which is quicker than decoding them, or else of its planes."""
        with reading(self):
            if self._own_view.files:
                return zlib.crc32(repr([each.checksum() for each in self._members()]).encode())
            if not self.is_part():
                return zlib.crc32(self.file_bytes())
            total = 0
            for plane in self._planes():
                total = zlib.crc32(np.ascontiguousarray(plane).data, total)
            return total

    def scene(self) -> Scene:
        """For its sizes and names. Its planes can be read only while the file is open."""
        with reading(self), self.opened() as source:
            return stacks.scene_of(source, self._own_view)

    def size(self) -> tuple[int, int]:
        """Height and width, from the header alone."""
        if region := self._own_view.region:
            return region[3] - region[1], region[2] - region[0]
        scene = self.scene()
        sideways = self._own_view.upright and self.orientation()[1] in SIDEWAYS
        return (scene.width, scene.height) if sideways else (scene.height, scene.width)

    def orientation(self) -> tuple[str, int]:
        """The file's format, and its tag for how to turn it for display. 1 is not at all."""
        with reading(self), self.opened() as source:
            return source.format, source.orientation

    def is_turned(self) -> bool:
        return self.orientation()[1] in range(2, 9)

    def axes(self) -> dict[str, int]:
        """The length of each axis of a stack, outermost first."""
        files = self._own_view.files
        joined = {CHANNEL: len(files), DEPTH: max(map(len, files), default=0)}
        return {**self.scene().axes, **{axis: n for axis, n in joined.items() if n > 1}}

    def channel_count(self) -> int:
        """With no axis of channels, those of a colour picture or the pages of a plain TIFF."""
        axes = self.axes()
        if CHANNEL in axes:
            return axes[CHANNEL]
        if self.view.plane is None and (pages := self.scene().plane_axes):
            return axes[pages[0]]
        return np.atleast_3d(self.seen_as(replace(self.view, channel=None)).read()).shape[2]

    def pixel_size(self) -> float | None:
        return self.scene().pixel_size

    def interval(self) -> float | None:
        return None if self.view.time is None else self.scene().interval

    def origin(self) -> Footprint | None:
        if region := self._own_view.region:
            whole = self.seen_as(replace(self.view, region=None))
            return (whole.origin() or Footprint(fingerprint(whole.read()))).part(region)
        with reading(self), self.opened() as source:
            text = source.description
        return Footprint.parse(text.removeprefix(ORIGIN)) if ORIGIN in text else None

    @property
    def _own_view(self) -> View:
        """That of this very file. An extracted picture's view is of the file that it came from."""
        return WHOLE if self.view.extracted else self.view

    def _planes(self) -> Iterator[np.ndarray]:
        if self._own_view.files:
            yield from (member.read() for member in self._members())
        else:
            with self.opened() as source:
                yield from stacks.planes_of(source, self._own_view)

    def _members(self) -> list["ImageSource"]:
        """The files of a joined stack that the view shows, each with what is left to choose."""
        view, names = replace(self.view, files=(), upright=False, region=None), self.view.files[0]
        if len(self.view.files) > 1:
            names = stacks.taken(self.view.files, view.channel or 0, "channel")
            if not names:
                raise ValueError(f"the file of its channel {view.channel} is missing")
            view = replace(view, channel=None)
        if len(names) > 1:
            names, view = tuple(stacks.chosen(names, view)), replace(view, plane=None)
        return [self.beside(name, view) for name in names]


@dataclass(frozen=True)
class ImageFile(ImageSource):
    path: Path
    view: View = WHOLE
    moved: bool = False
    """The user has said which folder it is in."""

    def __str__(self) -> str:
        return f"{self.path}{self.view.place}"

    def file_bytes(self) -> bytes:
        return self.path.read_bytes()

    def beside(self, name: str, view: View) -> "ImageFile":
        # The system would resolve ".." from the target of a linked folder.
        steps = PurePosixPath(name).parts
        up = steps.count("..")
        return ImageFile(self.path.parents[up].joinpath(*steps[up:]), view, self.moved)

    def opened(self) -> AbstractContextManager[Source]:
        return opening.open_file(self.path)


@dataclass(frozen=True, eq=False)
class EncodedImage(ImageSource):
    data: bytes
    view: View = WHOLE

    def __str__(self) -> str:
        return "an image in memory"

    def file_bytes(self) -> bytes:
        return self.data


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the image."""
    try:
        yield
    except UnreadableImageError:
        raise
    except FileNotFoundError:
        moved = "If the images have moved, give --images DIR"
        remedy = "--images must hold it at that path" if getattr(source, "moved", False) else moved
        raise UnreadableImageError(f"{source}: no such image. {remedy}.") from None
    except PIL.UnidentifiedImageError:
        raise UnreadableImageError(f"{source}: not a {FORMAT_NAMES} image.") from None
    except AmbiguousStackError as error:
        if str(error).endswith("."):  # One file of a joined stack has been named already.
            raise
        raise AmbiguousStackError(f"{source}: {error}.") from None
    except Exception as error:  # Each codec has error types of its own.
        vague = isinstance(error, LookupError) or not str(error)
        cause = "it is truncated or damaged" if vague else error
        raise UnreadableImageError(f"{source}: cannot read the image ({cause}).") from error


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

"""A data set knows the pictures that its outlines are for, and takes no other under their names."""

import math
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orgatk.data.dataset import Dataset, Image, Pixels
from orgatk.data.footprint import Footprint, fingerprint
from orgatk.errors import AmbiguousStackError, UnreadableImageError
from orgatk.progress import track
from orgatk.sources.images import ImageSource

READERS = 2
CALIBRATION = "pixel_size", "interval"


@dataclass(frozen=True)
class Recorded:
    """An image file, beside what it held when it was outlined."""

    file: Pixels
    fingerprint: str
    checksum: int
    """Of the file's bytes, since another JPEG library may decode them a little differently."""
    microns: float | None
    seconds: float | None = None

    @classmethod
    def of(cls, file: Pixels) -> "Recorded":
        return cls(
            file, fingerprint(file.read()), checksum(file), file.pixel_size(), file.interval()
        )

    @classmethod
    def parse(cls, file: Pixels, record: dict[str, Any]) -> "Recorded":
        stated = {key: float(record[key]) for key in CALIBRATION if key in record}
        if wrong := [key for key, value in stated.items() if not value > 0]:
            raise ValueError(f"its {wrong[0].replace('_', ' ')} is not over 0")
        identity = str(record["fingerprint"]), int(record["checksum"])
        return cls(file, *identity, stated.get("pixel_size"), stated.get("interval"))

    def record(self) -> dict[str, Any]:
        stated = zip(CALIBRATION, (self.microns, self.seconds), strict=True)
        record = {"fingerprint": self.fingerprint, "checksum": self.checksum}
        return record | {key: value for key, value in stated if value}

    def __str__(self) -> str:
        return str(self.file)

    def read(self) -> np.ndarray:
        pixels = self.file.read()
        if fingerprint(pixels) != self.fingerprint and checksum(self.file) != self.checksum:
            raise UnreadableImageError(
                f"{self.file} is not the picture that was outlined. Put that one back, or give "
                "its folder with --images."
            )
        return pixels

    def encoded(self) -> bytes:
        return self.file.encoded()

    def pixel_size(self) -> float | None:
        """The file's own if it has been calibrated since, and is still the same picture."""
        with suppress(UnreadableImageError):
            if (now := self.file.pixel_size()) and not math.isclose(now, self.microns or 0):
                self.read()
                return now
        return self.microns

    def interval(self) -> float | None:
        with suppress(UnreadableImageError):
            return self.seconds or self.file.interval()
        return None

    def origin(self) -> Footprint | None:
        return self.file.origin()


def with_records(dataset: Dataset) -> Dataset:
    def recorded(image: Image) -> Image:
        with suppress(UnreadableImageError, AmbiguousStackError):
            return replace(image, pixels=Recorded.of(image.source))
        return image

    new = [i for i in dataset.images if i.is_outlined and i.pixels and not record_of(i)]
    with ThreadPoolExecutor(READERS) as pool:
        done = dict(zip(track(new, "Recording images"), pool.map(recorded, new), strict=True))
    return dataset.with_images(done.get(image, image) for image in dataset.images)


def without_records(dataset: Dataset) -> Dataset:
    """For new outlines, on whatever the files hold now."""
    return dataset.with_images(
        replace(image, pixels=record.file) if (record := record_of(image)) else image
        for image in dataset.images
    )


def record_of(image: Image) -> Recorded | None:
    return image.pixels if isinstance(image.pixels, Recorded) else None


def source_of(pixels: Pixels) -> ImageSource | None:
    """The file behind them, unless they are drawn or were given as an array."""
    file = pixels.file if isinstance(pixels, Recorded) else pixels
    return file if isinstance(file, ImageSource) else None


def checksum(pixels: Pixels) -> int:
    source = source_of(pixels)
    return source.checksum() if source else zlib.crc32(pixels.encoded())


def is_part(pixels: Pixels) -> bool:
    """Whether they are taken from a stack, so that storing them leaves the rest of it behind."""
    source = source_of(pixels)
    return source is not None and source.is_part()


def extracted(image: Image) -> Image:
    """As it is known once a part of a stack has been stored on its own."""
    return replace(image, view=replace(image.view, extracted=True))

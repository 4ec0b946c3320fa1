"""A data set knows the pictures that its outlines are for, and takes no other under their names."""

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

READERS = 2


@dataclass(frozen=True)
class Recorded:
    """An image file, beside what it held when it was outlined."""

    file: Pixels
    fingerprint: str
    checksum: int
    """Of the file's bytes, since another JPEG library may decode them a little differently."""
    microns: float | None

    @classmethod
    def of(cls, file: Pixels) -> "Recorded":
        return cls(file, fingerprint(file.read()), zlib.crc32(file.encoded()), file.pixel_size())

    @classmethod
    def parse(cls, file: Pixels, record: dict[str, Any]) -> "Recorded":
        microns = float(record["pixel_size"]) if "pixel_size" in record else None
        if microns is not None and not microns > 0:
            raise ValueError("its pixel size is not over 0")
        return cls(file, str(record["fingerprint"]), int(record["checksum"]), microns)

    def record(self) -> dict[str, Any]:
        record = {"fingerprint": self.fingerprint, "checksum": self.checksum}
        return record | ({"pixel_size": self.microns} if self.microns else {})

    def __str__(self) -> str:
        return str(self.file)

    def read(self) -> np.ndarray:
        pixels = self.file.read()
        if fingerprint(pixels) != self.fingerprint and zlib.crc32(self.encoded()) != self.checksum:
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
            if (now := self.file.pixel_size()) and now != self.microns:
                self.read()
                return now
        return self.microns

    def interval(self) -> float | None:
        return self.file.interval()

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

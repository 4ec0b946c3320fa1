"""HDF5: a COCO document and its image files, byte for byte, in one container."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import h5py
import numpy as np

from orgatk.data.dataset import Dataset, Image, Status
from orgatk.errors import OrgatkError
from orgatk.formats import coco, images, json_file
from orgatk.formats.atomic import replacing
from orgatk.progress import track

SUFFIXES = {".h5", ".hdf5"}

Sketch = Callable[[Image], np.ndarray]
"""Draws the generator's input, to be stored beside an image."""


@dataclass(frozen=True)
class StoredImage:
    container: Path
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.container}"

    def encoded(self) -> bytes:
        with images.reading(self):
            return _load(self.container, _key("images", self.name)).tobytes()

    def read(self) -> np.ndarray:
        return images.decode(self.encoded(), self)


def read_document(path: Path) -> Any:
    with _opening(path):
        return json_file.loads(_load(path, "coco").tobytes(), str(path))


def write(dataset: Dataset, path: Path, sketch: Sketch | None = None) -> None:
    pictured = {
        image.name: image
        for image in dataset.images
        if image.pixels and image.status is not Status.UNREADABLE
    }
    with replacing(path) as draft, h5py.File(draft, "w") as file:
        for image in track(pictured.values(), f"Writing {path.name}"):
            file[_key("images", image.name)] = np.frombuffer(image.source.encoded(), np.uint8)
            if sketch:
                key = _key("sketches", image.name)
                file.create_dataset(key, data=sketch(image), compression="gzip", compression_opts=1)
        document = json_file.dumps(coco.build(dataset, path.parent, root=None))
        file["coco"] = np.frombuffer(document, np.uint8)


def _key(group: str, name: str) -> str:
    return f"{group}/{quote(name, safe='')}"


def _load(path: Path, key: str) -> np.ndarray:
    with h5py.File(path, "r", locking=False) as file:
        return file[key][()]


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyError:
        raise OrgatkError(f"{path} is not an HDF5 file that orgatk wrote.") from None
    except OSError as error:
        raise OrgatkError(f"{path} is truncated or is not HDF5 ({error}).") from None

"""HDF5: a COCO document and its images in one container.

A file of one plane is kept byte for byte. Of a stack, only the pictures that are used are kept.
"""

import io
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError
from orgatk.formats import coco, json_file
from orgatk.outputs.atomic import replacing
from orgatk.progress import track
from orgatk.sources import images
from orgatk.sources.recorded import extracted, is_part

SUFFIXES = {".h5", ".hdf5"}

Sketch = Callable[[Image], np.ndarray]
"""Draws the generator's input, to be stored beside an image."""


@dataclass(frozen=True)
class StoredImage(images.ImageSource):
    container: Path
    name: str
    view: View = WHOLE

    def __str__(self) -> str:
        return f"{self.name}{self.view.place} in {self.container}"

    def file_bytes(self) -> bytes:
        return _load(self.container, _image_key(self.name, self.view)).tobytes()

    def beside(self, name: str, view: View) -> "StoredImage":
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.name), name))
        return StoredImage(self.container, path, view)


class _Patient(io.FileIO):
    """HDF5 crashes when a write fails, as on a full disk, so the failure is kept from it."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        left = memoryview(data)
        with self._noting_failure():
            while left:
                left = left[super().write(left) :]
        return len(data)

    def truncate(self, size: int | None = None, /) -> int:
        with self._noting_failure():
            super().truncate(size)
        return size or 0

    def close(self) -> None:
        super().close()
        self.raise_failure()

    def raise_failure(self) -> None:
        failure, self.failure = self.failure, None
        if failure:
            raise failure

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = error


def read_document(path: Path) -> Any:
    with _opening(path):
        return json_file.loads(_load(path, "coco").tobytes(), str(path))


def write(dataset: Dataset, path: Path, sketch: Sketch | None = None) -> None:
    import h5py

    dataset = dataset.with_images(
        extracted(image) if has_picture(image) and is_part(image.source) else image
        for image in dataset.images
    )
    pictured = {image.key: image for image in dataset.images if has_picture(image)}
    with replacing(path) as draft, _Patient(draft, "w+") as stream, h5py.File(stream, "w") as file:
        for image in track(pictured.values(), f"Writing {path.name}"):
            stream.raise_failure()
            if (key := _image_key(image.name, image.view)) not in file:
                file[key] = np.frombuffer(image.source.encoded(), np.uint8)
            if sketch:
                key = _key("sketches", "#".join(str(p) for p in image.key if p is not None))
                file.create_dataset(key, data=sketch(image), compression="gzip", compression_opts=1)
        document = json_file.dumps(coco.build(dataset, path.parent, root=None))
        file["coco"] = np.frombuffer(document, np.uint8)


def has_picture(image: Image) -> bool:
    return image.pixels is not None and image.status is not Status.UNREADABLE


def _image_key(name: str, view: View) -> str:
    return _key("planes", f"{name}#{view.key}") if view.extracted else _key("images", name)


def _key(group: str, name: str) -> str:
    return f"{group}/{quote(name, safe='')}"


def _load(path: Path, key: str) -> np.ndarray:
    """Plain bytes in the file itself. HDF5 can also link to other files, and load filters."""
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        node = file
        for part in key.split("/"):
            if not isinstance(node.get(part, getlink=True), h5py.HardLink):
                raise KeyError(key)
            node = node[part]
        plain = isinstance(node, h5py.Dataset) and not (node.external or node.is_virtual)
        if not plain or node.chunks or node.dtype != np.uint8 or node.size > path.stat().st_size:
            raise KeyError(key)
        return node[()]


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyError:
        raise OrgatkError(f"{path} is not an HDF5 file that orgatk wrote.") from None
    except (OSError, RuntimeError, ValueError) as error:
        raise OrgatkError(f"{path} is truncated or is not HDF5 ({error}).") from None

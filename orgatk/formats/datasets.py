"""Read and write a data set in either container, and find its images."""

import logging
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from orgatk.choices import PIPE
from orgatk.data.dataset import Dataset, Image
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError
from orgatk.formats import coco, foreign, hdf5, json_file, links
from orgatk.outputs.atomic import write_whole
from orgatk.progress import track
from orgatk.sources import folder
from orgatk.sources.images import ImageFile, ImageSource
from orgatk.sources.joining import joined, unjoined_planes
from orgatk.sources.opening import FORMAT_NAMES, SUFFIXES, UNSUPPORTED
from orgatk.sources.recorded import (
    Recorded,
    extracted,
    is_part,
    record_of,
    with_records,
    without_records,
)

log = logging.getLogger(__name__)

NAMES_TO_TRY = 20
IMAGE_SUFFIXES = SUFFIXES | UNSUPPORTED


def read_dataset(path: Path | str, images: Path | str | None = None, view: View = WHOLE) -> Dataset:
    """COCO JSON, HDF5, a folder of images, one image, or `-`. `images` overrides the root."""
    path, images = Path(path), Path(images) if images else None
    if is_pictures(path):
        return folder.read([path], view)
    return parse_dataset(read_document(path), path, images, view)


def read_images(
    paths: Sequence[Path],
    images: Path | None = None,
    view: View = WHOLE,
    pattern: re.Pattern[str] | None = None,
) -> Dataset:
    """One data set, or any number of folders and image files, to be outlined afresh."""
    if len(paths) == 1:
        dataset = without_records(read_dataset(paths[0], images, view))
    elif other := next((path for path in paths if not is_pictures(path)), None):
        raise OrgatkError(f"{other} is not an image or a folder. Give a data set on its own.")
    else:
        dataset = folder.read(paths, view)
    if pattern:
        dataset = joined(dataset, pattern, view).with_provenance(pattern=pattern.pattern)
    if warning := unjoined_planes(dataset.images, pattern):
        log.warning("%s", warning)
    return dataset


def read_predictions(path: Path, truth: Dataset) -> Dataset:
    """A data set, or a COCO results list, whose ids are those of `truth`."""
    document, name = read_document(path), display_name(path)
    if not isinstance(document, list):
        return parse_dataset(document, path)
    with json_file.parsing(name, "an entry"):
        return coco.parse_results(document, name, truth)


def read_document(path: Path) -> Any:
    if path == PIPE:
        return json_file.loads(sys.stdin.buffer.read(), display_name(path))
    require(path)
    if path.suffix.lower() in hdf5.SUFFIXES:
        return hdf5.read_document(path)
    if path.is_file() and path.suffix.lower() != ".json" and not _starts_as_json(path):
        raise OrgatkError(
            f"{path} is neither a data set (COCO JSON or HDF5) nor an image ({FORMAT_NAMES}). "
            "`orgatk convert` reads other tools' labels."
        )
    return json_file.loads(json_file.read_bytes(path), str(path))


def parse_dataset(
    document: Any, path: Path, images: Path | None = None, view: View = WHOLE
) -> Dataset:
    name = display_name(path)
    if not coco.is_coco(document):
        raise OrgatkError(f"{name} is not a COCO data set. `orgatk convert` reads other labels.")
    with json_file.parsing(name, "an entry"):
        stored = path.suffix.lower() in hdf5.SUFFIXES
        root = path if stored else require(images) if images else _find_root(document, path)
        own = coco.own_record(document, name)
        if not own and not stored:
            document, root = _by_short_names(document, root, [root, root / "images"])
        dataset = coco.parse(document, name, path.parent, root, pixels_in(root, bool(images)), view)
    return dataset if own else foreign.as_meant(dataset)


def write_dataset(dataset: Dataset, path: Path | str, sketch: hdf5.Sketch | None = None) -> None:
    """HDF5 or JSON, by the suffix. JSON puts images that are only in memory beside itself."""
    path = Path(path)
    if path.suffix.lower() in hdf5.SUFFIXES:
        hdf5.write(dataset, path, sketch)
        return
    if dataset.root is None:
        dataset = _unpack(dataset, path.parent)
    write_whole(path, json_file.dumps(coco.build(with_records(dataset), path.parent, dataset.root)))


def as_json(dataset: Dataset) -> bytes:
    """For a pipe, so paths are relative to the working folder."""
    if dataset.root is None and any(image.pixels for image in dataset.images):
        raise OrgatkError("Images cannot go down a pipe. Give -o FILE.h5 or -o FILE.json.")
    return json_file.dumps(coco.build(with_records(dataset), Path(), dataset.root))


def require(path: Path) -> Path:
    if not path.exists():
        raise OrgatkError(f"{path}: no such file or folder.")
    return path


def display_name(path: Path) -> str:
    return "standard input" if path == PIPE else str(path)


def is_pictures(path: Path) -> bool:
    return path != PIPE and (require(path).is_dir() or path.suffix.lower() in IMAGE_SUFFIXES)


def _starts_as_json(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(1024).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"{", b"[")


def pixels_in(root: Path, moved: bool = False) -> Callable[[str, View], ImageSource]:
    if root.suffix.lower() in hdf5.SUFFIXES and not root.is_dir():
        return partial(hdf5.StoredImage, root)
    return lambda name, view: ImageFile(root / name, view, moved)


def _find_root(document: coco.Json, path: Path) -> Path:
    """The first of the likely places that holds the images, or else the likeliest."""
    here = path.parent
    recorded = coco.own_record(document, display_name(path)).get("root")
    places = links.follow(recorded, here) if recorded else []
    if path == PIPE:
        places.reverse()  # The text may come from a file in any folder.
    places += [here, here / "images", here / ".." / "images"]
    # CVAT puts instances_train.json in annotations/, and its images in images/train/.
    places.append(here / ".." / "images" / path.stem.rpartition("_")[2])
    names = [coco.image_name(entry) for entry in document["images"][:NAMES_TO_TRY]]
    likely = [p for p in places if p.is_file() or any((p / name).exists() for name in names)]
    # A file that was copied beside another experiment finds its names there too.
    if recorded and len({place.resolve() for place in likely}) > 1:
        likely.sort(key=lambda place: not _has_a_recorded_picture(place, document))
    return (likely or places)[0]


def _has_a_recorded_picture(place: Path, document: coco.Json) -> bool:
    with suppress(OrgatkError, StopIteration):
        entry = next(entry for entry in document["images"] if "picture" in entry)
        file = pixels_in(place)(coco.image_name(entry), View.parse(entry.get("view", {})))
        Recorded.parse(file, entry["picture"]).read()
        return True
    return False


def _by_short_names(document: coco.Json, root: Path, places: list[Path]) -> tuple[coco.Json, Path]:
    """For a file whose paths lead to none of its images."""
    names = [coco.image_name(entry) for entry in document["images"]]
    if any((root / name).exists() for name in names[:NAMES_TO_TRY]):
        return document, root
    if not (found := foreign.by_short_names(names, places)):
        return document, root
    entries = (e | {"file_name": n} for e, n in zip(document["images"], found[1], strict=True))
    return document | {"images": list(entries)}, found[0]


def _as_its_own_file(image: Image, stem: str) -> Image:
    """The pictures of one stack share its name, so each needs another."""
    if hdf5.has_picture(image) and (image.view.extracted or is_part(image.source)):
        return replace(extracted(image), name=f"{stem}.tif")
    return image


def _unpack(dataset: Dataset, root: Path) -> Dataset:
    """Write the images under `root`, after checking that none would replace another picture."""
    unpacked = dataset.with_images(replace(i, name=folder.confined(i.name)) for i in dataset.images)
    if len({i.name for i in unpacked.images}) < len({i.name for i in dataset.images}):
        raise OrgatkError(f"{dataset.name} has images whose paths differ only outside {root}.")
    stems = folder.unique_stems(unpacked.images)
    unpacked = unpacked.with_images(map(_as_its_own_file, unpacked.images, stems))
    files = {root / i.name: i.source for i in unpacked.images if hdf5.has_picture(i)}
    for path, pixels in files.items():
        if path.exists() and path.read_bytes() != pixels.encoded():
            raise OrgatkError(f"{path} exists, and is another image. Write to another folder.")
    for path in track([path for path in files if not path.exists()], "Writing images"):
        write_whole(path, files[path].encoded())
    written = (
        replace(i, pixels=ImageFile(root / i.name, i.view))
        if i.pixels and (i.view.extracted or not record_of(i))
        else i
        for i in unpacked.images
    )
    return replace(unpacked.with_images(written), root=root)

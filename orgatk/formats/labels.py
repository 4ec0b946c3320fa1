"""Label images, in which each object has a value of its own and 0 is background."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from scipy import ndimage

from orgatk.data.dataset import Dataset, Image, Instance, is_grey
from orgatk.data.mask import Mask
from orgatk.errors import OrgatkError
from orgatk.formats import folder
from orgatk.formats.images import SUFFIXES, TIFF_SUFFIXES, ImageFile, reading
from orgatk.progress import track

FLAT_SHARE = 0.9

_LABEL_WORDS = r"cp_masks|masks?|labels?|seg|gt|instances?"
_IMAGE_WORDS = r"images?|imgs?|raw"
_LABEL_NAME = re.compile(rf"(?<![a-z])({_LABEL_WORDS})(?![a-z])", re.IGNORECASE)
_ROLE = re.compile(rf"[-_. ]?(?<![a-z])({_LABEL_WORDS}|{_IMAGE_WORDS})(?![a-z])", re.IGNORECASE)


def named_as_labels(source: Path) -> list[Path]:
    """The files called, or in a folder called, `masks`, `labels` or the like."""
    root = folder.common_root([source])
    files = map(folder.absolute, folder.files_in(source, SUFFIXES))
    return [
        file
        for file in files
        if _LABEL_NAME.search(file.stem)
        or any(map(_LABEL_NAME.fullmatch, file.parent.relative_to(root.parent).parts))
    ]


def looks_like_labels(path: Path) -> bool:
    """A photograph has noise, where a label image is flat but for its objects' edges."""
    try:
        values = _read_values(path)
    except OrgatkError:
        return False
    return bool(np.mean(values[:, 1:] == values[:, :-1]) > FLAT_SHARE)


def read(source: Path, images: Path | None) -> Dataset:
    """A folder's images that have no label image are unlabelled."""
    here = folder.common_root([source])
    files = named_as_labels(source) or [*map(folder.absolute, folder.files_in(source, SUFFIXES))]
    if not files:
        raise OrgatkError(f"{source} holds no label images.")
    root, pictures = _find_pictures(files, [images] if images else [here, here.parent / "images"])
    by_key = defaultdict(list)
    for picture in pictures:
        by_key[_pairing_key(picture.relative_to(root))].append(picture)

    found: dict[Path, Image] = {}
    for file in track(files, "Reading labels"):
        values = _read_values(file)
        partners = by_key[_pairing_key(file.relative_to(here))]
        if len(partners) > 1 or (partners and partners[0] in found):
            raise OrgatkError(f"{file} does not pair with one image alone. Give each its own name.")
        # The label image must never stand in for its picture, so a missing one gets another name.
        picture = (
            partners[0] if partners else root / f"{file.relative_to(here).with_suffix('')}.image"
        )
        height, width = values.shape
        if partners and ImageFile(picture).size() != (height, width):
            raise OrgatkError(f"{file} is not the same size as its image, {picture}.")
        name, instances = picture.relative_to(root).as_posix(), map(Instance, _masks(values))
        found[picture] = Image(name, height, width, ImageFile(picture), tuple(instances))
    unlabeled = [picture for picture in pictures if picture not in found and source.is_dir()]
    every = (*found.values(), *(folder.unlabeled_image(picture, root) for picture in unlabeled))
    return Dataset(every, name=str(source), root=root)


def _find_pictures(labels: Sequence[Path], places: Sequence[Path]) -> tuple[Path, list[Path]]:
    for place in map(folder.absolute, places):
        if place.is_dir() and (pictures := set(folder.files_in(place, SUFFIXES)) - set(labels)):
            return place, sorted(pictures)
    return folder.absolute(places[0]), []


def _pairing_key(path: Path) -> tuple[str, ...]:
    """`masks/day0/A01_mask.png` and `images/day0/A01.tif` have the same one."""
    parts = (_ROLE.sub("", part).strip("-_. ") for part in path.with_suffix("").parts)
    return tuple(part for part in parts if part)


def _read_values(path: Path) -> np.ndarray:
    """A palette's indices, not its colours."""
    with reading(path):
        if path.suffix.lower() in TIFF_SUFFIXES:
            values = tifffile.imread(path).squeeze()
        else:
            with PIL.Image.open(path) as image:
                if image.format == "JPEG":
                    raise ValueError("JPEG changes pixel values, so it cannot hold labels")
                values = np.asarray(image)
    if values.ndim == 3 and values.shape[2] in (3, 4) and is_grey(values[..., :3]):
        values = values[..., 0]
    if values.ndim != 2:
        raise OrgatkError(f"{path} has the shape {values.shape}. Labels must be one 2D plane.")
    if values.min() < 0 or (values.dtype.kind == "f" and (values % 1).any()):
        raise OrgatkError(
            f"{path} holds negative or fractional values, so it is not a label image."
        )
    return values


def _masks(values: np.ndarray) -> Iterator[Mask]:
    distinct = np.union1d(values, [0])
    if distinct.tolist() in ([0, 1], [0, 255], [0, 65535]):  # A binary mask numbers nothing.
        numbers = ndimage.label(values, np.ones((3, 3)))[0]
    else:
        numbers = np.searchsorted(distinct, values)
    for number, (rows, columns) in enumerate(ndimage.find_objects(numbers), 1):
        yield Mask(numbers[rows, columns] == number, columns.start, rows.start)

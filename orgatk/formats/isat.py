"""ISAT: one JSON file an image, with a polygon an entry."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from orgatk.data.dataset import Category, Dataset, Image, Instance, Status
from orgatk.data.mask import Mask
from orgatk.data.warp import pixel_box
from orgatk.formats import folder
from orgatk.formats.images import SUFFIXES, ImageFile
from orgatk.formats.json_file import parsing

log = logging.getLogger(__name__)

HOLE = "__background__"


def is_isat(document: Any) -> bool:
    return isinstance(document, dict) and "objects" in document and "info" in document


def read(documents: Mapping[Path, Any], source: Path, images: Path | None) -> Dataset:
    """`documents` are those in `source`. A folder's images that have none are unlabelled."""
    labels_root = folder.common_root([source])
    root = folder.absolute(images) if images else _find_root(documents, labels_root)
    ids: defaultdict[str, int] = defaultdict(lambda: len(ids) + 1)
    found = []
    for path, document in documents.items():
        with parsing(str(path), "an entry"):
            name = _image_name(path, document, labels_root, root)
            size = int(document["info"]["height"]), int(document["info"]["width"])
            instances = _instances(document["objects"], size, ids, path)
        status = Status.LABELED if instances else Status.UNANNOTATED
        found.append(Image(name, *size, ImageFile(root / name), instances, status))
    if source.is_dir():
        labeled = {root / image.name for image in found}
        others = (file for file in folder.files_in(root, SUFFIXES) if file not in labeled)
        found += (folder.unlabeled_image(file, root) for file in others)
    categories = tuple(Category(number, name) for name, number in ids.items())
    return Dataset(tuple(found), categories, name=str(source), root=root)


def _image_name(path: Path, document: Any, labels_root: Path, root: Path) -> str:
    """The image of the file's own name, since files get renamed, or else the one it records."""
    place = folder.absolute(path).relative_to(labels_root)
    recorded = place.with_name(PureWindowsPath(document["info"]["name"]).name)
    own = place.with_suffix(recorded.suffix)
    return (own if (root / own).exists() else recorded).as_posix()


def _find_root(documents: Mapping[Path, Any], labels_root: Path) -> Path:
    path, document = next(iter(documents.items()))
    with parsing(str(path), "info"):
        recorded = Path(document["info"].get("folder") or labels_root)
        for root in labels_root, labels_root / "images", labels_root.parent / "images", recorded:
            if (root / _image_name(path, document, labels_root, root)).exists():
                return folder.absolute(root)
    return labels_root


def _instances(
    entries: list[dict[str, Any]], size: tuple[int, int], ids: Mapping[str, int], path: Path
) -> tuple[Instance, ...]:
    """Polygons of one group and category are one object, less the holes on higher layers."""
    parts: defaultdict[tuple[str, str], list[Mask]] = defaultdict(list)
    crowds = set()
    for position, entry in enumerate(sorted(entries, key=lambda e: float(e.get("layer", 0)))):
        mask = _fill(entry["segmentation"], *size)
        if entry["category"] == HOLE:
            for masks in parts.values():
                masks[:] = (Mask.trimmed(m.pixels & ~mask.within(*m.box), m.x, m.y) for m in masks)
            continue
        group = entry.get("group")
        key = f"alone {position}" if group in (None, "") else str(group), str(entry["category"])
        parts[key].append(mask)
        if int(entry.get("iscrowd") or 0):
            crowds.add(key)
    instances = tuple(
        Instance(Mask.union(filled), ids[key[1]], ignored=key in crowds)
        for key, masks in parts.items()
        if (filled := [mask for mask in masks if mask.area])
    )
    if blank := len(parts) - len(instances):
        log.warning("%s: left out %d objects with no pixels", path, blank)
    return instances


def _fill(points: list[list[float]], height: int, width: int) -> Mask:
    """ISAT's vertices are pixel centres, and its outlines belong to the object, as OpenCV's do."""
    vertices = np.array(points, np.float64).reshape(-1, 2).round()
    if not np.isfinite(vertices).all():
        raise ValueError("a polygon has a vertex that is not a number")
    if len(vertices):
        box = np.concatenate([vertices.min(0), vertices.max(0) + 1])
        left, top, right, bottom = pixel_box(box, height, width)
        if left < right and top < bottom:
            pixels = np.zeros((bottom - top, right - left), np.uint8)
            cv2.fillPoly(pixels, [vertices.astype(np.int32)], 1, offset=(-left, -top))
            return Mask.trimmed(pixels, left, top)
    return Mask.empty()

"""Tell which tool wrote a file or folder, and read it."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from orgatk.choices import SourceFormat
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.formats import coco, datasets, folder, hdf5
from orgatk.formats.images import SUFFIXES
from orgatk.formats.json_file import parsing
from orgatk.formats.merging import combined
from orgatk.formats.tools import geojson, imagej, isat, labelme, labels, yolo
from orgatk.formats.tools.importing import Hints, assemble
from orgatk.formats.tools.sheet import Sheet

log = logging.getLogger(__name__)

DOCUMENT_READERS = {"isat": isat, "labelme": labelme, "geojson": geojson}
OTHER_SUFFIXES = {".json", ".geojson", ".roi", ".zip", ".txt"}
NO_HINTS = Hints()


def read_any(
    source: Path, hints: Hints = NO_HINTS, stated: SourceFormat | None = None
) -> tuple[Dataset, str]:
    """The data set and its format, which `stated` settles where there is doubt."""
    for path in source, hints.images:
        if path and path != datasets.STDIN:
            datasets.require(path)
    if source.suffix.lower() in yolo.YAML_SUFFIXES:
        source, stated = source.parent, "yolo"
    if stated == "images":
        return folder.read([source], hints.view), stated
    found = _by_format(source, hints, stated)
    unknown = found.pop("", {})
    kind = _choose(source, list(found), stated, list(unknown))
    if unknown:
        log.warning("Left out %d files that hold no labels, such as %s", len(unknown), min(unknown))
    if kind == "images":
        return folder.read([source], hints.view), kind
    if kind == "coco":
        parts = [_coco(path, document, hints) for path, document in found[kind].items()]
        return parts[0] if len(parts) == 1 else combined(parts, str(source)), kind
    sheets = list(_sheets(kind, found[kind]))
    return assemble(sheets, source, hints, empty_is_known=kind in ("yolo", "labels")), kind


def _by_format(source: Path, hints: Hints, stated: str | None) -> dict[str, dict[Path, Any]]:
    """Each file beside its JSON document, if it is one. Unknown files are under ""."""
    found: defaultdict[str, dict[Path, Any]] = defaultdict(dict)
    pictures, root = [], folder.common_root([source])
    for path in folder.files_in(source, OTHER_SUFFIXES | SUFFIXES):
        suffix = path.suffix.lower()
        document: Any = None
        if suffix in SUFFIXES:
            pictures.append(path)
            continue
        if suffix in (".roi", ".zip"):
            kind = "imagej" if imagej.holds_rois(path) else ""
        elif suffix == ".txt":
            kind = "yolo" if yolo.recognises(path) else ""
        else:
            document = datasets.read_document(path)
            kind = _kind_of(document, suffix)
        # What orgatk wrote into a folder earlier is a result, and not that folder's labels.
        if not (path != source and coco.is_coco(document) and coco.own_record(document, str(path))):
            found[kind][path] = document

    masks = [path for path in pictures if labels.named_as_labels(folder.absolute(path), root)]
    if not masks and pictures and found.keys() <= {""}:
        flat = (source.is_file() or hints.images) and labels.looks_like_labels(pictures[0])
        masks = pictures if flat or stated in ("labels", "masks") else []
    if masks and (stated or labels.looks_like_labels(masks[0]) or len(masks) < len(pictures)):
        found["labels"] = dict.fromkeys(masks)
    return found


def _kind_of(document: Any, suffix: str) -> str:
    if coco.is_coco(document) or coco.is_results(document) or suffix in hdf5.SUFFIXES:
        return "coco"
    if document == [] and suffix == ".geojson":
        return "geojson"
    return next((kind for kind, tool in DOCUMENT_READERS.items() if tool.recognises(document)), "")


def _choose(source: Path, kinds: list[str], stated: str | None, unknown: list[Path]) -> str:
    name = datasets.display_name(source)
    if stated:
        kind = "labels" if stated == "masks" else stated
        if kind not in kinds:
            raise OrgatkError(f"{name} holds no {stated} labels. Try it without --from.")
        return kind
    if len(kinds) > 1:
        raise OrgatkError(f"{name} holds labels as {' and as '.join(kinds)}. Choose with --from.")
    doubtful = [path for path in unknown if path == source or path.suffix == ".json"]
    if doubtful and not kinds:
        advice = "Unpack it first" if source.suffix == ".zip" else "See `orgatk convert --help`"
        advice = "To read the images alone, give --from images" if source.is_dir() else advice
        name = datasets.display_name(doubtful[0])
        raise OrgatkError(f"{name} is not in a known format of labels. {advice}.")
    return kinds[0] if kinds else "images"


def _coco(path: Path, document: Any, hints: Hints) -> Dataset:
    if coco.is_results(document):
        with parsing(str(path), "an entry"):
            if hints.images and hints.images.suffix.lower() == ".json":
                return coco.parse_results(document, str(path), datasets.read_dataset(hints.images))
            document = coco.around_results(document, str(path))
    return datasets.parse_dataset(document, path, hints.images, hints.view)


def _sheets(kind: str, documents: dict[Path, Any]) -> Iterator[Sheet]:
    project_in = cache(lambda parent: yolo.project_of(parent / "labels.txt"))
    for path, document in documents.items():
        with parsing(str(path), "an entry"):
            if kind == "yolo":
                yield yolo.read(path, project_in(path.parent))
            elif kind in DOCUMENT_READERS:
                yield DOCUMENT_READERS[kind].read(path, document)
            else:
                yield (imagej if kind == "imagej" else labels).read(path)

"""Tell which tool wrote a file or folder, and read it."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from orgatk.choices import PIPE, SourceFormat
from orgatk.curation.merging import union
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.formats import coco, datasets, hdf5
from orgatk.formats.json_file import parsing
from orgatk.formats.tools import geojson, imagej, isat, label_studio, labelme, labels, yolo
from orgatk.formats.tools.drafts import Drafts
from orgatk.formats.tools.importing import Hints, assemble
from orgatk.formats.tools.sheet import Sheet
from orgatk.outputs.copies import by_products_among, exported_categories
from orgatk.sources import folder
from orgatk.sources.opening import SUFFIXES

log = logging.getLogger(__name__)

DOCUMENT_READERS = {"isat": isat, "labelme": labelme, "geojson": geojson}
OTHER_SUFFIXES = {".json", geojson.SUFFIX, ".roi", ".zip", ".txt"}
NO_HINTS = Hints()


def read_any(
    source: Path, hints: Hints = NO_HINTS, stated: SourceFormat | None = None
) -> tuple[Dataset, str]:
    """The data set and its format, which `stated` settles where there is doubt."""
    for path in source, hints.images:
        if path and path != PIPE:
            datasets.require(path)
    if source.suffix.lower() in yolo.YAML_SUFFIXES:
        source, stated = source.parent, "yolo"
    if source.suffix == ".npy":
        _mention_pickles(source, "images")
    if stated == "images":
        return folder.read([source], hints.view), stated
    found = _by_format(source, hints, stated)
    unknown = found.pop("", {})
    drafts = Drafts.in_folder(folder.common_root([source]))
    kinds = list(found) if stated else _worked_in(found, drafts)
    kind = _choose(source, kinds, stated, list(unknown))
    _mention_pickles(source, kind)
    if unknown:
        log.warning("Left out %d files that hold no labels, such as %s", len(unknown), min(unknown))
    if kind == "images":
        return folder.read([source], hints.view), kind
    if kind == "coco":
        parts = [_coco(path, document, hints) for path, document in found[kind].items()]
        return parts[0] if len(parts) == 1 else union(parts, str(source)), kind
    hints = replace(hints, categories=exported_categories(folder.common_root([source])))
    sheets = list(map(drafts.noted, _sheets(kind, found[kind], hints)))
    return assemble(
        sheets, source, hints, empty_is_known=kind in ("yolo", "labels", "label-studio")
    ), kind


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
            if path.name in yolo.NAME_LISTS:
                continue
            kind = "yolo" if yolo.recognises(path) else ""
        else:
            document = (geojson.load if suffix == geojson.SUFFIX else datasets.read_document)(path)
            kind = _kind_of(document, suffix)
        # What orgatk wrote into a folder earlier is a result, and not that folder's labels.
        if not (path != source and coco.is_coco(document) and coco.own_record(document, str(path))):
            found[kind][path] = document

    if brushed := [path for path in pictures if label_studio.BRUSH_PICTURE.match(path.name)]:
        raise OrgatkError(
            f"{brushed[0]} does not say which image it is of. Export JSON from Label Studio."
        )
    by_products = {path for path in by_products_among(pictures) if "masks" not in path.stem}
    pictures = [path for path in pictures if path not in by_products]
    masks = labels.among(pictures, root)
    if not masks and pictures and found.keys() <= {""}:
        flat = (source.is_file() or hints.images) and labels.looks_like_labels(pictures[0])
        masks = pictures if flat or stated in ("labels", "masks") else []
    if masks:
        found["labels"] = dict.fromkeys(masks)
    return found


def _worked_in(found: dict[str, dict[Path, Any]], drafts: Drafts) -> list[str]:
    """The formats, less that of drafts which a person has passed by for another tool."""
    kinds = [kind for kind, files in found.items() if not all(map(drafts.is_untouched, files))]
    if kinds and (unused := sum(len(found[kind]) for kind in found if kind not in kinds)):
        log.info("Left out %d unedited drafts, since the labels are from another tool", unused)
    return kinds or list(found)


def _mention_pickles(source: Path, kind: str) -> None:
    """Opening a pickle would run whatever code is in it."""
    pickles = [path for path in folder.files_in(source, {".npy"}) if path.name.endswith("_seg.npy")]
    remedy = "In Cellpose, choose File > Save masks as PNG/tif, or give it --save_png"
    if pickles and kind == "images":
        raise OrgatkError(f"{pickles[0]} is a pickle, which is not safe to open. {remedy}.")
    if pickles:
        log.warning("Left out %d _seg.npy files, with any edits in them. %s", len(pickles), remedy)


def _kind_of(document: Any, suffix: str) -> str:
    if coco.is_coco(document) or coco.is_results(document) or suffix in hdf5.SUFFIXES:
        return "coco"
    if document == [] and suffix == geojson.SUFFIX:
        return "geojson"
    if label_studio.recognises(document):
        return "label-studio"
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


def _sheets(kind: str, documents: dict[Path, Any], hints: Hints) -> Iterator[Sheet]:
    project_of = yolo.Projects()
    for path, document in documents.items():
        with parsing(str(path), "an entry"):
            if kind == "yolo":
                yield yolo.read(path, project_of(path))
            elif kind in DOCUMENT_READERS:
                yield DOCUMENT_READERS[kind].read(path, document)
            elif kind == "label-studio":
                yield from label_studio.read(path, document)
            elif kind == "imagej":
                yield imagej.read(path, hints.categories)
            else:
                yield labels.read(path)

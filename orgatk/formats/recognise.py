"""Tell which tool wrote a file or folder, and read it."""

import logging
from pathlib import Path
from typing import Any

from orgatk.choices import SourceFormat
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.formats import coco, datasets, folder, isat, labels
from orgatk.formats.images import SUFFIXES

log = logging.getLogger(__name__)


def read_any(
    source: Path, images: Path | None = None, stated: SourceFormat | None = None
) -> tuple[Dataset, SourceFormat]:
    """The data set and its format, which `stated` settles where there is doubt."""
    if images:
        datasets.require(images)
    if source != datasets.STDIN:
        datasets.require(source)
    if stated in (None, "coco", "isat") and source.suffix.lower() not in SUFFIXES:
        documents = _documents_in(source)
        drawn = {path: document for path, document in documents.items() if isat.is_isat(document)}
        if drawn and stated != "coco":
            if others := [path for path in documents if path not in drawn]:
                log.warning("Left out %d JSON files that are not ISAT: %s", len(others), others[0])
            return isat.read(drawn, source, images), "isat"
        if len(documents) == 1 and stated != "isat":
            [(path, document)] = documents.items()
            if coco.is_coco(document):
                return datasets.parse_dataset(document, path, images), "coco"
        if stated or not source.is_dir():
            expected = stated.upper() if stated else "a COCO or ISAT file"
            raise OrgatkError(f"{datasets.display_name(source)} is not {expected}.")
        if documents:
            raise OrgatkError(
                f"{source} holds JSON that is neither ISAT nor one COCO file. Name the file "
                "to read, or give --from images or --from labels."
            )
    if stated == "labels" or (not stated and (images or _seems_labels(source))):
        return labels.read(source, images), "labels"
    return folder.read([source]), "images"


def _seems_labels(source: Path) -> bool:
    lone = source.is_file()
    return bool(labels.named_as_labels(source)) or (lone and labels.looks_like_labels(source))


def _documents_in(source: Path) -> dict[Path, Any]:
    """What orgatk wrote into a folder earlier is a result, and not that folder's labels."""
    documents = {path: datasets.read_document(path) for path in folder.files_in(source, {".json"})}
    return {
        path: document
        for path, document in documents.items()
        if path == source or not (coco.is_coco(document) and coco.own_record(document, str(path)))
    }

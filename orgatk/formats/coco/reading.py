"""A COCO document as a data set."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from orgatk import limits
from orgatk.builtin import BUILTIN
from orgatk.data.dataset import (
    ORGANOID,
    Category,
    Dataset,
    Image,
    Instance,
    Pixels,
    Status,
    unique_ids,
)
from orgatk.data.provenance import ModelReference, Provenance
from orgatk.data.tracks import Moment
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError
from orgatk.formats import collector, links
from orgatk.formats.coco.annotations import parse_annotations
from orgatk.formats.coco.entries import (
    FORMAT_VERSION,
    UNEXPLAINED,
    Json,
    key_of,
    whole_number,
    without,
)
from orgatk.formats.json_file import parsing
from orgatk.sources.recorded import Recorded

IMAGE_KEYS = {"id", "file_name", "height", "width", "status", "moved", "view", "picture"}
IMAGE_KEYS |= {UNEXPLAINED}


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("images"), list)


def own_record(document: Json, name: str) -> Json:
    """`info.orgatk`, which other tools' files lack."""
    info = document.get("info")
    record = info.get("orgatk", {}) if isinstance(info, dict) else {}
    if record.get("format", FORMAT_VERSION) > FORMAT_VERSION:
        raise OrgatkError(
            f"{name} is in format {record['format']}, from orgatk {record.get('version')}. "
            "Upgrade orgatk to open it."
        )
    return record


def image_name(entry: Json) -> str:
    name = entry["file_name"].replace("\\", "/")
    if not name or "\0" in name:
        raise ValueError(f"{name!r} is not the name of a file")
    return name


@collector.paused()
def parse(
    document: Json,
    name: str,
    folder: Path,
    root: Path,
    pixels: Callable[[str, View], Pixels],
    view: View = WHOLE,
) -> Dataset:
    """`folder` holds the file, and `pixels` finds an image in `root` by its name.

    A `view` that is given takes the place of those that the file records.
    """
    record = own_record(document, name)
    categories = _parse_categories(document)
    entries = {key_of(entry["id"]): entry for entry in document["images"]}
    if len(entries) < len(document["images"]):
        [(repeated, _)] = Counter(key_of(e["id"]) for e in document["images"]).most_common(1)
        raise OrgatkError(f"{name}: several images have the id {repeated}. Give each its own.")
    sizes = {key: _parse_size(entry, name) for key, entry in entries.items()}
    annotations = document.get("annotations") or []
    instances = parse_annotations(annotations, name, sizes, categories)
    images = {
        key: _parse_image(entry, sizes[key], instances[key], record, pixels, view)
        for key, entry in entries.items()
    }
    for key in _only_boxed(instances, annotations):
        images[key] = images[key].without_labels()
    extra = without(document, {"images", "annotations", "categories", "info"})
    if isinstance(document.get("info"), dict):
        extra["info"] = without(document["info"], {"orgatk"})
    return Dataset(
        tuple(images.values()),
        tuple(categories.values()),
        name=name,
        root=root,
        made_with=_parse_model(record["model"], folder) if "model" in record else None,
        threshold=float(record["threshold"]) if "threshold" in record else None,
        provenance=Provenance.parse(record),
        extra=extra,
    )


def holds_labels(document: Json) -> bool:
    """Whether people have outlined any image, or declared it empty."""
    record, scored = document["info"]["orgatk"], defaultdict(list)
    for annotation in document.get("annotations") or ():
        scored[annotation.get("image_id")].append(annotation.get("score"))
    statuses = (
        _parse_status(entry, record, scored[entry.get("id")]) for entry in document["images"]
    )
    return Status.LABELED in statuses


def _parse_categories(document: Json) -> dict[str, Category]:
    entries = document.get("categories")
    if not entries:
        used = sorted({key_of(a["category_id"]) for a in document.get("annotations") or []}) or [
            "1"
        ]
        entries = [{"id": key, "name": key if len(used) > 1 else ORGANOID.name} for key in used]
    ids = unique_ids(whole_number(entry["id"]) for entry in entries)
    return {
        key_of(entry["id"]): Category(number, str(entry["name"]), without(entry, {"id", "name"}))
        for entry, number in zip(entries, ids, strict=True)
    }


def _parse_size(entry: Json, name: str) -> tuple[int, int]:
    with parsing(name, f"image {entry['id']}"):
        size = int(entry["height"]), int(entry["width"])
        unread = size == (0, 0) and entry.get("status") == Status.UNREADABLE
        return size if unread else limits.require_size(*size)


def _parse_image(
    entry: Json,
    size: tuple[int, int],
    instances: list[Instance],
    record: Json,
    pixels: Callable[[str, View], Pixels],
    asked: View,
) -> Image:
    own = View.parse(entry["view"]) if record and "view" in entry else WHOLE
    name, view = image_name(entry), own.overridden_by(asked)
    source = None if entry.get("moved") else pixels(name, view)
    if source and record and "picture" in entry and view == own:
        source = Recorded.parse(source, entry["picture"])
    timed = bool(record) and entry.keys() >= Moment.KEYS
    return Image(
        name,
        *size,
        pixels=source,
        instances=tuple(instances),
        status=_parse_status(entry, record, [instance.score for instance in instances]),
        id=whole_number(entry["id"]),
        extra=without(entry, IMAGE_KEYS | Moment.KEYS if timed else IMAGE_KEYS),
        moment=Moment.parse(entry) if timed else None,
        unexplained=float(entry[UNEXPLAINED]) if UNEXPLAINED in entry else None,
        view=view,
    )


def _parse_status(entry: Json, record: Json, scores: list[float | None]) -> Status:
    """`scores` are those of the image's objects."""
    stated = entry.get("status") if record else None
    if stated == Status.PREDICTED:
        return Status.PREDICTED
    # Other tools' files, and format 1, tell a model's finds only by their scores.
    if record.get("format", 1) == 1:
        doubted = None not in scores and any(score != 1 for score in scores)
        if doubted or (stated == "empty" and "threshold" in record):
            return Status.PREDICTED
    if scores or stated == "empty":
        return Status.LABELED
    return Status(stated) if stated else Status.UNANNOTATED


def _only_boxed(instances: dict[str, list[Instance]], annotations: list[Json]) -> set[str]:
    """The images that have boxes and no masks, and so have yet to be outlined."""
    keys = {key for key, own in instances.items() if own and all(i.ignored for i in own)}
    return keys and keys - {key_of(a["image_id"]) for a in annotations if a.get("segmentation")}


def _parse_model(recorded: Json, folder: Path) -> ModelReference:
    relative, absolute = links.follow(recorded, folder)
    found = relative if absolute != BUILTIN and relative.exists() else absolute
    return ModelReference(found, recorded["sha256"])

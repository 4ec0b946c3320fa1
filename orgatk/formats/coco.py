"""COCO documents: the JSON file, and the same text inside an HDF5 file."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from operator import length_hint
from pathlib import Path, PurePosixPath
from typing import Any

from orgatk import __version__, limits
from orgatk.builtin import BUILTIN
from orgatk.data.appearance import Appearance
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
from orgatk.data.mask import Mask
from orgatk.data.provenance import ModelReference, Provenance
from orgatk.data.tracks import Moment, TrackPoint
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError
from orgatk.formats import links, rle
from orgatk.formats.json_file import parsing
from orgatk.sources.recorded import Recorded, record_of

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
Json = dict[str, Any]

_IMAGE_KEYS = {"id", "file_name", "height", "width", "status", "moved", "view", "picture"}
_UNEXPLAINED = "unexplained_share"
_ANNOTATION_KEYS = {"id", "image_id", "category_id", "segmentation", "area", "bbox", "iscrowd"}
_ANNOTATION_KEYS |= {"score", "parent_id", "appearance"}
_NO_EXTRA: Mapping[str, Any] = {}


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
    entries = {_key(entry["id"]): entry for entry in document["images"]}
    if len(entries) < len(document["images"]):
        [(repeated, _)] = Counter(_key(e["id"]) for e in document["images"]).most_common(1)
        raise OrgatkError(f"{name}: several images have the id {repeated}. Give each its own.")
    sizes = {key: _parse_size(entry, name) for key, entry in entries.items()}
    annotations = document.get("annotations") or []
    instances = _parse_annotations(annotations, name, sizes, categories)
    own = {
        key: View.parse(entry.get("view", {}) if record else {}) for key, entry in entries.items()
    }
    views = {key: own[key].overridden_by(view) for key in entries}
    recorded = {k for k, e in entries.items() if record and "picture" in e and views[k] == own[k]}

    timed = {key: bool(record) and entry.keys() >= Moment.KEYS for key, entry in entries.items()}

    def source(key: str, entry: Json) -> Pixels:
        file = pixels(image_name(entry), views[key])
        return Recorded.parse(file, entry["picture"]) if key in recorded else file

    # An image with only boxes has yet to be outlined.
    only_boxes = instances.keys() - {
        _key(a["image_id"]) for a in annotations if a.get("segmentation")
    }
    images = (
        Image(
            image_name(entry),
            *sizes[key],
            pixels=None if entry.get("moved") else source(key, entry),
            instances=tuple(instances[key]),
            status=_parse_status(entry, record, [i.score for i in instances[key]]),
            id=_whole_number(entry["id"]),
            extra=_without(
                entry, {*_IMAGE_KEYS, _UNEXPLAINED, *(Moment.KEYS if timed[key] else ())}
            ),
            moment=Moment.parse(entry) if timed[key] else None,
            unexplained=float(entry[_UNEXPLAINED]) if _UNEXPLAINED in entry else None,
            view=views[key],
        )
        for key, entry in entries.items()
    )
    extra = _without(document, {"images", "annotations", "categories", "info"})
    if isinstance(document.get("info"), dict):
        extra["info"] = _without(document["info"], {"orgatk"})
    return Dataset(
        tuple(
            i.without_labels() if key in only_boxes else i
            for key, i in zip(entries, images, strict=True)
        ),
        tuple(categories.values()),
        name=name,
        root=root,
        made_with=_parse_model(record["model"], folder) if "model" in record else None,
        threshold=float(record["threshold"]) if "threshold" in record else None,
        provenance=Provenance.parse(record),
        extra=extra,
    )


def parse_results(results: list[Json], name: str, truth: Dataset) -> Dataset:
    """A results list is bare annotations, so its images and categories are those of `truth`."""
    sizes = {str(image.id): (image.height, image.width) for image in truth.images}
    categories = {str(category.id): category for category in truth.categories}
    instances = _parse_annotations(_by_name(results, truth), name, sizes, categories)
    images = tuple(image.predicted(instances[str(image.id)]) for image in truth.images)
    return replace(truth, images=images, name=name, threshold=None, made_with=None)


def _by_name(results: list[Json], truth: Dataset) -> list[Json]:
    """Ultralytics makes its ids from the files' names, so where it gives those they decide."""
    ids: defaultdict[str, set[int | None]] = defaultdict(set)
    for image in truth.images:
        path = PurePosixPath(image.name)
        for name in image.name, path.name, path.stem:
            ids[name].add(image.id)
    numbers = {str(image.id) for image in truth.images}

    def renumbered(result: Json) -> Json:
        number = _key(result["image_id"])
        name = result.get("file_name") or (None if number in numbers else number)
        if name is None or ("file_name" not in result and name not in ids):
            return result
        if len(ids[name]) != 1:
            raise ValueError(f"{name} is the name of {len(ids[name])} images of {truth.name}")
        return result | {"image_id": next(iter(ids[name]))}

    return list(map(renumbered, results))


def holds_labels(document: Json) -> bool:
    """Whether people have outlined any image, or declared it empty."""
    record, scored = document["info"]["orgatk"], defaultdict(list)
    for annotation in document.get("annotations") or ():
        scored[annotation.get("image_id")].append(annotation.get("score"))
    statuses = (
        _parse_status(entry, record, scored[entry.get("id")]) for entry in document["images"]
    )
    return Status.LABELED in statuses


def is_results(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and "image_id" in first


def around_results(results: list[Json], name: str) -> Json:
    """A document for a results list alone. Its images are known only by their ids."""
    sizes, names = {}, {}
    for result in results:
        if not isinstance(result.get("segmentation"), dict):
            raise OrgatkError(
                f"{name} is a results list with no RLE masks to give its images' sizes. "
                "Give the COCO file that it refers to with --images."
            )
        sizes[result["image_id"]] = result["segmentation"]["size"]
        names[result["image_id"]] = result.get("file_name", result["image_id"])
    images = [
        {"id": key, "file_name": f"{names[key]}", "height": height, "width": width}
        for key, (height, width) in sizes.items()
    ]
    return {"images": images, "annotations": results}


def _parse_annotations(
    annotations: list[Json],
    name: str,
    sizes: Mapping[str, tuple[int, int]],
    categories: Mapping[str, Category],
) -> defaultdict[str, list[Instance]]:
    """Instances by their image's id, as text."""
    if annotations and not any(annotation.get("segmentation") for annotation in annotations):
        raise OrgatkError(f"{name} has boxes but no masks. Export it with segmentations.")
    # CVAT flags every painted mask as a crowd, and marks its files with an `occluded` attribute.
    from_cvat = any("occluded" in (a.get("attributes") or ()) for a in annotations)
    places, texts = [], []
    with _naming(name, annotations) as each:
        for annotation in each:
            image, category = _key(annotation["image_id"]), _key(annotation["category_id"])
            if image not in sizes:
                raise ValueError(f"no image has the id {image}")
            if category not in categories:
                raise ValueError(f"no category has the id {category}")
            places.append((image, categories[category].id))
            texts.append(rle.compressed(_shape_of(annotation), *sizes[image]))

    masks = rle.decode_all(texts, [sizes[image] for image, _ in places])
    instances: defaultdict[str, list[Instance]] = defaultdict(list)
    blank = []
    if boxes := sum(map(_is_only_a_box, annotations)):
        log.warning(
            "%s: %d objects have a box but no mask, so those places are ignored", name, boxes
        )
    with _naming(name, annotations) as each:
        for annotation, (image, kind), mask in zip(each, places, masks, strict=True):
            if mask.area:
                instances[image].append(_parse_instance(annotation, mask, kind, from_cvat))
            else:
                blank.append(f"annotation {annotation.get('id', '')}")
    for image, own in instances.items():
        with parsing(name, f"image {image}"):
            limits.require_at_most(len(own), limits.OBJECTS, "objects")
            spanned = sum(math.prod(instance.mask.shape) for instance in own)
            limits.require_at_most(spanned, limits.MASK_PIXELS, "mask pixels")
    if blank:
        log.warning("%s: left out %d masks with no pixels, such as %s", name, len(blank), blank[0])
    return instances


@contextmanager
def _naming(name: str, annotations: list[Json]) -> Iterator[Iterator[Json]]:
    """The annotations in turn. A fault is put down to the last one that was taken."""
    waiting = iter(annotations)
    try:
        yield waiting
    except Exception:
        position = len(annotations) - length_hint(waiting)
        with parsing(name, f"annotation {annotations[position - 1].get('id', position)}"):
            raise


def build(dataset: Dataset, folder: Path, root: Path | None) -> Json:
    """The document for a file in `folder`, whose images are in `root` or else inside it."""
    record = {"format": FORMAT_VERSION, "version": __version__, **dataset.provenance.record()}
    if root:
        record["root"] = links.link(root, folder)
    if model := dataset.made_with:
        place = dict.fromkeys(("relative", "absolute"), f"{BUILTIN}")
        place = place if model.path == BUILTIN else links.link(model.path, folder)
        record["model"] = place | {"sha256": model.sha256}
    if dataset.threshold is not None:
        record["threshold"] = dataset.threshold

    images = dataset.numbered().images
    return {
        **dataset.extra,
        "info": {**dataset.extra.get("info", {}), "orgatk": record},
        "categories": [{**c.extra, "id": c.id, "name": c.name} for c in dataset.categories],
        "images": [_build_image(image) for image in images],
        "annotations": [_build_annotation(i, image) for image in images for i in image.instances],
    }


def _parse_categories(document: Json) -> dict[str, Category]:
    entries = document.get("categories")
    if not entries:
        used = sorted({_key(a["category_id"]) for a in document.get("annotations") or []}) or ["1"]
        entries = [{"id": key, "name": key if len(used) > 1 else ORGANOID.name} for key in used]
    ids = unique_ids(_whole_number(entry["id"]) for entry in entries)
    return {
        _key(entry["id"]): Category(number, str(entry["name"]), _without(entry, {"id", "name"}))
        for entry, number in zip(entries, ids, strict=True)
    }


def _parse_size(entry: Json, name: str) -> tuple[int, int]:
    with parsing(name, f"image {entry['id']}"):
        size = int(entry["height"]), int(entry["width"])
        unread = size == (0, 0) and entry.get("status") == Status.UNREADABLE
        return size if unread else limits.require_size(*size)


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


def _parse_model(recorded: Json, folder: Path) -> ModelReference:
    relative, absolute = links.follow(recorded, folder)
    found = relative if absolute != BUILTIN and relative.exists() else absolute
    return ModelReference(found, recorded["sha256"])


def _shape_of(annotation: Json) -> Any:
    if not _is_only_a_box(annotation):
        return annotation["segmentation"]
    x, y, width, height = annotation["bbox"]
    return [[x, y, x + width, y, x + width, y + height, x, y + height]]


def _is_only_a_box(annotation: Json) -> bool:
    """Its object has no outline, so the place is ignored. It must not pass for background."""
    return not annotation.get("segmentation") and bool(annotation.get("bbox"))


def _parse_instance(annotation: Json, mask: Mask, category: int, from_cvat: bool) -> Instance:
    score, appearance = annotation.get("score"), annotation.get("appearance")
    if score is not None and not math.isfinite(score := float(score)):
        raise ValueError("its score is not a number")
    tracked = _whole_number(annotation.get("track_id")) is not None
    return Instance(
        mask,
        category,
        score,
        id=_whole_number(annotation["id"]) if "id" in annotation else None,
        parent=_whole_number(annotation["parent_id"]) if "parent_id" in annotation else None,
        ignored=(bool(int(annotation.get("iscrowd") or 0)) and not from_cvat)
        or _is_only_a_box(annotation),
        appearance=Appearance(**appearance) if appearance else None,
        track=TrackPoint.parse(annotation) if tracked else None,
        extra=_NO_EXTRA
        if _ANNOTATION_KEYS.issuperset(annotation)
        else _without(annotation, _ANNOTATION_KEYS | (TrackPoint.KEYS if tracked else set())),
    )


def _build_image(image: Image) -> Json:
    empty = image.status is Status.LABELED and not image.instances
    return {
        **image.extra,
        "id": image.id,
        "file_name": image.name,
        "height": image.height,
        "width": image.width,
        "status": "empty" if empty else image.status.value,
        **({"moved": True} if image.pixels is None else {}),
        **({"view": image.view.record()} if image.view != WHOLE else {}),
        **({"picture": record.record()} if (record := record_of(image)) else {}),
        **({} if image.unexplained is None else {_UNEXPLAINED: image.unexplained}),
        **(image.moment.record() if image.moment else {}),
    }


def _build_annotation(instance: Instance, image: Image) -> Json:
    mask = instance.mask
    optional = {
        "score": instance.score,
        "parent_id": instance.parent,
        "appearance": instance.appearance and instance.appearance._asdict(),
    }
    return {
        **instance.extra,
        "id": instance.id,
        "image_id": image.id,
        "category_id": instance.category,
        "segmentation": rle.encode(mask, image.height, image.width),
        "area": mask.area,
        "bbox": [mask.x, mask.y, *mask.shape[::-1]],
        "iscrowd": int(instance.ignored),
        **{key: value for key, value in optional.items() if value is not None},
        **(instance.track.record() if instance.track else {}),
    }


def _key(value: Any) -> str:
    """An id as text, the same whether it was written as 3, "3" or, as tables do, 3.0."""
    return str(value).removesuffix(".0")


def _whole_number(value: Any) -> int | None:
    if type(value) is int:
        return value if value >= 0 else None
    return int(key) if (key := _key(value)).isdecimal() else None


def _without(entry: Json, keys: set[str]) -> Json:
    return {key: value for key, value in entry.items() if key not in keys}

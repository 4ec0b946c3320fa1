"""A data set as a COCO document."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from orgatk import __version__
from orgatk.builtin import BUILTIN
from orgatk.data.dataset import Dataset, Image, Instance, Status
from orgatk.data.runs import RunTable
from orgatk.data.view import WHOLE
from orgatk.formats import collector, links, rle
from orgatk.formats.coco.entries import FORMAT_VERSION, UNEXPLAINED, Json
from orgatk.sources.recorded import record_of


@collector.paused()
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
        "annotations": list(_build_annotations(images)),
    }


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
        **({} if image.unexplained is None else {UNEXPLAINED: image.unexplained}),
        **(image.moment.record() if image.moment else {}),
    }


def _build_annotations(images: Sequence[Image]) -> Iterator[Json]:
    waiting = ((instance, image) for image in images for instance in image.instances)
    while batch := list(islice(waiting, rle.MASKS_AT_ONCE)):
        heights, widths = np.array([(image.height, image.width) for _, image in batch]).T
        table = RunTable.of([instance.mask for instance, _ in batch], heights)
        boxes = np.column_stack([table.boxes[:, :2], table.boxes[:, 2:] - table.boxes[:, :2]])
        columns = rle.texts_of(table, widths), table.areas.tolist(), boxes.tolist()
        for (instance, image), text, area, box in zip(batch, *columns, strict=True):
            yield {
                **instance.extra,
                "id": instance.id,
                "image_id": image.id,
                "category_id": instance.category,
                "segmentation": {"size": [image.height, image.width], "counts": text},
                "area": area,
                "bbox": box,
                "iscrowd": int(instance.ignored),
                **_optional_keys(instance),
            }


def _optional_keys(instance: Instance) -> Json:
    optional = {
        "score": instance.score,
        "parent_id": instance.parent,
        "appearance": instance.appearance and instance.appearance._asdict(),
    }
    keys = {key: value for key, value in optional.items() if value is not None}
    return keys | instance.track.record() if instance.track else keys

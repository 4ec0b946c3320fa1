"""A COCO results list, which is bare annotations."""

from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.formats import collector
from orgatk.formats.coco.annotations import parse_annotations
from orgatk.formats.coco.entries import Json, key_of


def is_results(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and "image_id" in first


@collector.paused()
def parse_results(results: list[Json], name: str, truth: Dataset) -> Dataset:
    """Its images and categories are those of `truth`."""
    sizes = {str(image.id): (image.height, image.width) for image in truth.images}
    categories = {str(category.id): category for category in truth.categories}
    instances = parse_annotations(_by_name(results, truth), name, sizes, categories)
    images = tuple(image.predicted(instances[str(image.id)]) for image in truth.images)
    return replace(truth, images=images, name=name, threshold=None, made_with=None)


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


def _by_name(results: list[Json], truth: Dataset) -> list[Json]:
    """Ultralytics makes its ids from the files' names, so where it gives those they decide."""
    numbers = {str(image.id) for image in truth.images}
    given = {result["image_id"] for result in results}
    if numbers.issuperset(map(key_of, given)) and not any("file_name" in r for r in results):
        return results
    ids: defaultdict[str, set[int | None]] = defaultdict(set)
    for image in truth.images:
        path = PurePosixPath(image.name)
        for name in image.name, path.name, path.stem:
            ids[name].add(image.id)

    def renumbered(result: Json) -> Json:
        number = key_of(result["image_id"])
        name = result.get("file_name") or (None if number in numbers else number)
        if name is None or ("file_name" not in result and name not in ids):
            return result
        if len(ids[name]) != 1:
            raise ValueError(f"{name} is the name of {len(ids[name])} images of {truth.name}")
        return result | {"image_id": next(iter(ids[name]))}

    return list(map(renumbered, results))

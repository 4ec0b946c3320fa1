"""Between lists of `Instances` and data sets, in memory and in files."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from orgatk.api.arrays import ArrayImage, as_picture, require_positive, require_within
from orgatk.api.instances import UNNAMED, Instances
from orgatk.curation.merging import common_categories
from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.view import View
from orgatk.errors import ArgumentError
from orgatk.formats.datasets import read_dataset, read_images
from orgatk.pipeline import destination

File = str | PathLike[str]
Labels = File | Instances | Iterable[Instances]
Pictures = File | Iterable[ArrayLike | Instances]


def read(
    path: File,
    *,
    channel: int | None = None,
    plane: int | str | None = None,
    min_score: float | None = None,
) -> list[Instances]:
    """One `Instances` for each image of a data set, a folder or a microscope's file.

    Plain images have no objects yet. No picture is read until its `pixels` are asked for.

    Args:
        path: COCO JSON, HDF5, an image file or a folder.
        channel: Counted from 0, for images that have several.
        plane: Of a stack: a number from 0, "min", "max" or "focus".
        min_score: The lowest score to keep. Without it, the file's threshold.

    >>> import orgatk
    >>> orgatk.write(orgatk.simulate(size=96), "one.h5")
    >>> [each.pixels.shape for each in orgatk.read("one.h5")]
    [(96, 96)]
    """
    require_within(0, 1, min_score=min_score)
    dataset = read_dataset(Path(path), view=View(channel, plane)).at_threshold(min_score)
    return each_of(dataset.confident().with_provenance(min_score=dataset.threshold))


def write(images: Instances | Iterable[Instances], path: File, *, force: bool = False) -> None:
    """Save objects as a data set that every command reads.

    Args:
        images: The objects of one image, or of several.
        path: An .h5 file, which holds the pictures too, or a .json file. Pictures that are only
            in memory are saved beside a .json file.
        force: Replace people's labels, if the file holds any.

    >>> import orgatk
    >>> orgatk.write([orgatk.simulate(size=96, seed=seed) for seed in (1, 2)], "two.json")
    >>> len(orgatk.read("two.json"))
    2
    """
    dataset = with_pictures(dataset_of(images))
    destination.check_dataset(Path(path), [], [dataset], force)
    destination.emit(dataset, Path(path))


def each_of(dataset: Dataset) -> list[Instances]:
    return [Instances(dataset.with_images([image])) for image in dataset.images]


def dataset_of(labels: Labels) -> Dataset:
    """Its images are in the order given. Those that came as arrays are named by their place."""
    if isinstance(labels, str | PathLike):
        return read_dataset(Path(labels))
    given = [labels] if isinstance(labels, Instances) else list(labels)
    if not given:
        raise ArgumentError("The list of images is empty.")
    if other := next((type(each) for each in given if not isinstance(each, Instances)), None):
        raise ArgumentError(
            f"Expected Instances, but got a {other.__name__}. Instances.from_labels and "
            "Instances.from_masks take arrays."
        )
    parts = [each.to_dataset() for each in given]
    categories = common_categories(parts)
    roots = {part.root for part in parts}
    root = roots.pop() if len(roots) == 1 else None
    images = (part.in_categories(categories).images[0] for part in parts)
    named = tuple(i if root else _named(i, place) for place, i in enumerate(images))
    return replace(parts[0], images=named, categories=categories, root=root)


def pictures_of(pictures: Pictures, pixel_size: float | None = None) -> Dataset:
    """With no objects, to be outlined afresh."""
    require_positive(pixel_size=pixel_size)
    if isinstance(pictures, str | PathLike):
        return read_images([Path(pictures)])

    def unlabeled(each: ArrayLike | Instances) -> Instances:
        if isinstance(each, Instances):
            return each
        pixels = as_picture(each)
        source = ArrayImage(pixels, pixel_size)
        image = Image(UNNAMED, len(pixels), pixels.shape[1], source, status=Status.UNLABELED)
        return Instances(Dataset((image,), name=UNNAMED))

    return with_pictures(dataset_of(map(unlabeled, pictures)))


def with_pictures(dataset: Dataset) -> Dataset:
    """Refuses labels that were made without them."""
    if bare := [place for place, image in enumerate(dataset.images) if not image.pixels]:
        raise ArgumentError(
            f"Image {bare[0]} has no picture. Give pixels to Instances.from_labels or from_masks."
        )
    return dataset


def _named(image: Image, place: int) -> Image:
    if not isinstance(image.pixels, ArrayImage | None):
        return replace(image, name=f"{place:05d}/{image.name}")
    suffix = image.pixels.suffix if image.pixels else ""
    return replace(image, name=f"images/{place:05d}{suffix}")

"""The objects of one image."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orgatk.analysis.measurements import measurements_of
from orgatk.analysis.overlay import outlined
from orgatk.analysis.scale import Scale
from orgatk.api.arrays import ArrayImage, as_labels, as_picture, require_positive
from orgatk.data.dataset import ORGANOID, Category, Dataset, Image, Instance
from orgatk.data.mask import Mask, boxes_of
from orgatk.errors import ArgumentError
from orgatk.geometry.label_images import connected_parts, label_image, regions
from orgatk.imaging.palette import colour

UNNAMED = "an array"


class Instances:
    """The objects of one image, each with its whole mask, hidden parts included.

    Indexing with a number, a slice, a list or an array of booleans gives some of them.

    >>> import orgatk
    >>> labels = np.zeros((40, 60), int)
    >>> labels[5:15, 5:15], labels[20:40, 30:50] = 1, 2
    >>> both = orgatk.Instances.from_labels(labels)
    >>> both[both.areas > 200]
    <Instances: 1 in 60 x 40 px>
    """

    def __init__(self, dataset: Dataset) -> None:
        """From a data set of one image. `from_labels` and `from_masks` take arrays."""
        [self._image] = dataset.images
        self._dataset = dataset

    @classmethod
    def from_labels(
        cls, labels: ArrayLike, pixels: ArrayLike | None = None, *, pixel_size: float | None = None
    ) -> "Instances":
        """Objects from a label image or a binary mask.

        Args:
            labels: (height, width), with 0 for the background and a value for each object. If it
                has only one other value, each connected part is an object.
            pixels: The picture, which training and the brightness measurements need.
            pixel_size: The side of a pixel in µm.

        >>> Instances.from_labels([[1, 0, 0, 1]]).boxes.tolist()
        [[0, 0, 1, 1], [3, 0, 4, 1]]
        """
        values = as_labels(labels, "labels", ("height", "width"))
        if ((values == 0) | (values == values.max())).all():
            objects = [Instance(mask) for mask in connected_parts(values > 0)]
        else:
            objects = [Instance(mask, id=value) for value, mask in regions(values)]
        return cls(Dataset((_image_of(objects, values.shape, pixels, pixel_size),), name=UNNAMED))

    @classmethod
    def from_masks(
        cls,
        masks: ArrayLike,
        pixels: ArrayLike | None = None,
        *,
        categories: Sequence[str] | None = None,
        pixel_size: float | None = None,
    ) -> "Instances":
        """Objects from one mask each, which may overlap. Empty masks are left out.

        Args:
            masks: (n, height, width) booleans.
            pixels: The picture, which training and the brightness measurements need.
            categories: The name of each object's class. Without it, all are "organoid".
            pixel_size: The side of a pixel in µm.

        >>> Instances.from_masks([[[1, 1, 0]], [[0, 1, 1]]], categories=["cyst", "dense"]).areas
        array([2, 2])
        """
        stack = as_labels(masks, "masks", ("n", "height", "width"))
        names = [ORGANOID.name] * len(stack) if categories is None else list(map(str, categories))
        if len(names) != len(stack):
            raise ArgumentError(f"There are {len(stack)} masks, but {len(names)} categories.")
        ids = {name: number for number, name in enumerate(dict.fromkeys(names), 1)}
        every = (Instance(Mask.trimmed(m), ids[name]) for m, name in zip(stack, names, strict=True))
        image = _image_of((i for i in every if i.mask.area), stack.shape[1:], pixels, pixel_size)
        kinds = tuple(Category(number, name) for name, number in ids.items()) or (ORGANOID,)
        return cls(Dataset((image,), kinds, UNNAMED))

    def __repr__(self) -> str:
        remark = ", unexplained" if self.is_unexplained else ""
        remark = remark if self._image.is_outlined else f", {self._image.status}"
        return f"<Instances: {len(self)} in {self._image.width} x {self._image.height} px{remark}>"

    def __len__(self) -> int:
        return len(self._image.objects)

    def __getitem__(self, index: Any) -> "Instances":
        chosen = np.atleast_1d(np.arange(len(self))[index])
        objects = [self._image.objects[position] for position in chosen]
        ignored = (instance for instance in self._image.instances if instance.ignored)
        image = replace(self._image, instances=(*objects, *ignored))
        return Instances(self._dataset.with_images([image]))

    def __iter__(self) -> Iterator["Instances"]:
        return (self[position] for position in range(len(self)))

    @property
    def name(self) -> str:
        """The image's path, if it came from a file."""
        return self._image.name

    @property
    def pixels(self) -> np.ndarray | None:
        """The picture, if there is one. A file's is read each time that it is asked for."""
        return self._image.read() if self._image.pixels else None

    @property
    def is_unexplained(self) -> bool:
        """Whether so much of the picture has no outline that the count cannot be trusted."""
        return self._image.is_unexplained

    @property
    def scores(self) -> np.ndarray:
        """(n,): how sure the model is, from 0 to 1. Labels score 1."""
        return np.array([instance.confidence for instance in self._image.objects], float)

    @property
    def boxes(self) -> np.ndarray:
        """(n, 4): left, top, right and bottom in pixels, so `pixels[top:bottom, left:right]`."""
        return boxes_of([instance.mask for instance in self._image.objects])

    @property
    def areas(self) -> np.ndarray:
        """(n,): in pixels."""
        return np.array([instance.mask.area for instance in self._image.objects], int)

    @property
    def categories(self) -> np.ndarray:
        """(n,): the name of each object's class."""
        names = {category.id: category.name for category in self._dataset.categories}
        return np.array([names[instance.category] for instance in self._image.objects], str)

    @property
    def track_ids(self) -> np.ndarray:
        """(n,): the same for one organoid in every frame, after `orgatk.track`. Before it, 0."""
        return np.array([i.track.id if i.track else 0 for i in self._image.objects], int)

    def to_masks(self) -> np.ndarray:
        """(n, height, width) booleans, with overlaps.

        >>> Instances.from_labels([[1, 0, 2]]).to_masks().astype(int).tolist()
        [[[1, 0, 0]], [[0, 0, 1]]]
        """
        masks = np.zeros((len(self), self._image.height, self._image.width), bool)
        for plane, instance in zip(masks, self._image.objects, strict=True):
            plane[instance.mask.slices] = instance.mask.pixels
        return masks

    def to_labels(self) -> np.ndarray:
        """(height, width): 0 for the background, and i + 1 for object i.

        A label image is flat, so a pixel that objects share goes to the smallest of them.

        >>> Instances.from_masks([[[1, 1, 1, 0]], [[0, 0, 1, 1]]]).to_labels().tolist()
        [[1, 1, 2, 2]]
        """
        masks = (instance.mask for instance in self._image.objects)
        return label_image(enumerate(masks, 1), (self._image.height, self._image.width))

    def to_picture(self) -> np.ndarray:
        """(height, width, 3) uint8: the outlines over the picture, a colour an object or track.

        >>> import orgatk
        >>> orgatk.simulate(size=96).to_picture().shape
        (96, 96, 3)
        """
        numbers = enumerate(self._image.objects)
        colours = {i: colour(i.track.id if i.track else number) for number, i in numbers}
        blank = np.zeros((self._image.height, self._image.width), np.uint8)
        return outlined(self._image.read() if self._image.pixels else blank, colours)

    def measure(self, pixel_size: float | None = None) -> dict[str, np.ndarray]:
        """The columns of `orgatk measure`, which `pandas.DataFrame` takes.

        Args:
            pixel_size: The side of a pixel in µm. Without it, the one that the picture came
                with. A column's name ends in its unit: um where a size is known, or else px.

        >>> square = Instances.from_labels(np.pad(np.ones((10, 10)), 5))
        >>> square.measure(pixel_size=2)["area_um2"]
        array([400.])
        """
        require_positive(pixel_size=pixel_size)
        scale = Scale.of([self._image], pixel_size and float(pixel_size))
        columns = {"category": self.categories, "score": self.scores}
        if self.track_ids.any():
            columns["track"] = self.track_ids
        return columns | measurements_of(self._image, self.pixels, scale.pixel_size(self._image))

    def to_dataset(self) -> Dataset:
        """As the lower-level functions take it."""
        return self._dataset


def _image_of(
    objects: Iterable[Instance],
    size: tuple[int, ...],
    pixels: ArrayLike | None,
    pixel_size: float | None,
) -> Image:
    require_positive(pixel_size=pixel_size)
    picture = None if pixels is None else as_picture(pixels)
    if picture is not None and picture.shape[:2] != size:
        raise ArgumentError(f"pixels has the shape {picture.shape}, but its labels have {size}.")
    if picture is None and pixel_size:
        raise ArgumentError("pixel_size belongs to a picture. Give pixels, or give it to measure.")
    source = None if picture is None else ArrayImage(picture, pixel_size)
    return Image(UNNAMED, size[0], size[1], source, tuple(objects))

"""Every object's numbers."""

import numpy as np

from orgatk.analysis.scale import Scale, in_unit
from orgatk.analysis.shape import DIMENSIONS, Shape, shape_of
from orgatk.data.dataset import Image
from orgatk.data.mask import boxes_of
from orgatk.geometry.overlap import overlapped_shares
from orgatk.imaging.light import as_channels
from orgatk.synthesis.appearance import Photometer

Row = dict[str, str | int | float | bool | None]
Columns = dict[str, np.ndarray]
OF_THE_PICTURE = "mean_intensity", "focus"


def column_names(unit: str) -> list[str]:
    """Those that `measurements_of` gives, in "um" or "px"."""
    shape = (in_unit(n, unit, power) for n, power in zip(Shape._fields, DIMENSIONS, strict=True))
    return [*shape, *OF_THE_PICTURE, "overlapped_share", "touches_border"]


def measurements_of(
    image: Image, pixels: np.ndarray | None = None, pixel_size: float | None = None
) -> Columns:
    """An array for each column, with an entry for each of the image's objects.

    Sizes are in µm if `pixel_size` is given, and otherwise in pixels. Without `pixels`, the
    columns that need them are NaN.
    """
    masks = [instance.mask for instance in image.objects]
    shapes = np.reshape([shape_of(mask) for mask in masks], (-1, len(DIMENSIONS)))
    shapes = shapes * (pixel_size or 1) ** np.array(DIMENSIONS)
    seen = np.full((len(masks), 2), np.nan)
    if pixels is not None and masks:
        grey, photometer = as_channels(pixels, 1, keep_missing=True), Photometer(image, pixels)
        seen[:] = [(_mean(grey[m.slices][m.pixels]), photometer(m).focus) for m in masks]
    values = *shapes.T, *seen.T, overlapped_shares(masks), touch_border(image)
    return dict(zip(column_names("um" if pixel_size else "px"), values, strict=True))


def measure_objects(image: Image, pixels: np.ndarray | None, scale: Scale) -> list[Row]:
    columns = measurements_of(image, pixels, scale.pixel_size(image))
    cells = ([None if v != v else v for v in column.tolist()] for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _mean(levels: np.ndarray) -> float:
    numbers = levels[np.isfinite(levels)]
    return float(numbers.mean()) if len(numbers) else np.nan


def touch_border(image: Image) -> np.ndarray:
    """Whether each of its objects does."""
    boxes = boxes_of([instance.mask for instance in image.objects])
    return (boxes[:, :2] <= 0).any(1) | (boxes[:, 2:] >= (image.width, image.height)).any(1)

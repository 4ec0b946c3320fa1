"""Every object's numbers."""

from collections.abc import Iterator

import numpy as np

from orgatk.analysis.buds import count_buds
from orgatk.analysis.lumen import lumen_and_wall
from orgatk.analysis.scale import in_unit
from orgatk.analysis.shape import DIMENSIONS, shapes_of
from orgatk.data.dataset import Image
from orgatk.data.mask import boxes_of
from orgatk.data.runs import RunTable
from orgatk.geometry.cover import overlapped_shares
from orgatk.geometry.sheets import Sheet, sheets_of, table_of
from orgatk.imaging.photometer import Photometer, photometers, tiles_of

Columns = dict[str, np.ndarray]
MORPHOLOGY = "lumen_share", "wall_darkness", "buds"
LEAST_DIAMETER = 10
"""In pixels. A narrower object shows no morphology."""
POWERS = DIMENSIONS | dict.fromkeys(
    ["mean_intensity", "focus", "overlapped_share", "touches_border", *MORPHOLOGY], 0
)


def column_names(unit: str) -> list[str]:
    """Those that `measurements_of` gives, in "um" or "px"."""
    return [in_unit(quantity, unit, power) for quantity, power in POWERS.items()]


def measurements_of(
    image: Image,
    pixels: np.ndarray | None = None,
    pixel_size: float | None = None,
    stain: np.ndarray | None = None,
) -> Columns:
    """An array for each column, with an entry for each of the image's objects.

    Args:
        pixels: The picture that was outlined. Without it, the columns that need it are NaN.
        pixel_size: In µm. Without it, sizes are in pixels.
        stain: Another channel of that picture, to take `mean_intensity` from.
    """
    masks = table_of(image.objects, image)
    columns = {quantity: np.full(len(masks), np.nan) for quantity in POWERS}
    columns["overlapped_share"] = overlapped_shares(masks)
    columns["touches_border"] = _at_border(masks.boxes, image)
    for indices, part in _parts(image, masks, pixels, stain):
        for quantity, values in part.items():
            columns[quantity][indices] = values
    for quantity in MORPHOLOGY:
        columns[quantity][columns["equivalent_diameter"] < LEAST_DIAMETER] = np.nan
    for quantity, power in DIMENSIONS.items():
        columns[quantity] *= (pixel_size or 1) ** power
    return dict(zip(column_names("um" if pixel_size else "px"), columns.values(), strict=True))


def focus_of(image: Image, pixels: np.ndarray) -> np.ndarray:
    """That one column, at less cost than them all."""
    focus = np.empty(len(image.objects))
    for indices, photometer in photometers(image, pixels):
        focus[indices] = photometer.focus()
    return focus


def touch_border(image: Image) -> np.ndarray:
    """Whether each of its objects does."""
    return _at_border(boxes_of([instance.mask for instance in image.objects]), image)


def _at_border(boxes: np.ndarray, image: Image) -> np.ndarray:
    reaches = (boxes[:, :2] <= 0) | (boxes[:, 2:] >= (image.width, image.height))
    return reaches[:, 0] | reaches[:, 1]


def _parts(
    image: Image, masks: RunTable, pixels: np.ndarray | None, stain: np.ndarray | None
) -> Iterator[tuple[np.ndarray, Columns]]:
    """Some objects' indices, and what is known of them."""
    if pixels is None:
        for indices, sheet in sheets_of(masks, np.arange(len(masks))):
            yield indices, _of_outlines(sheet)
        return
    for members, tile in tiles_of(image, masks.boxes, pixels):
        levels = tile.levels(pixels if stain is None else stain)
        for indices, sheet in sheets_of(masks, members):
            part, photometer = _of_outlines(sheet), Photometer(tile, sheet)
            centres = part["centroid_x"] + 1j * part["centroid_y"]
            part["lumen_share"], part["wall_darkness"] = lumen_and_wall(photometer, centres)
            part["mean_intensity"], part["focus"] = photometer.mean(levels), photometer.focus()
            yield indices, part


def _of_outlines(sheet: Sheet) -> Columns:
    shapes = shapes_of(sheet)
    return shapes | {"buds": count_buds(sheet.outlines, shapes["area"])}

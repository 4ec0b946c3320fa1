"""What a caller's arrays must be, and an array as an image's pixels."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from orgatk import limits
from orgatk.errors import ArgumentError
from orgatk.sources.images import encode_whole


@dataclass(frozen=True, eq=False, repr=False)
class ArrayImage:
    pixels: np.ndarray
    microns: float | None = None

    @property
    def suffix(self) -> str:
        return ".png" if self.pixels.dtype == np.uint8 and not self.microns else ".tif"

    def read(self) -> np.ndarray:
        return self.pixels

    def encoded(self) -> bytes:
        return encode_whole(self.pixels, self.microns)[0]

    def pixel_size(self) -> float | None:
        return self.microns

    def interval(self) -> None:
        return None

    def origin(self) -> None:
        return None


def as_picture(pixels: ArrayLike) -> np.ndarray:
    """A copy, as (height, width) or (height, width, 3), so that the caller may reuse theirs."""
    array = _numbers(pixels, "pixels", kinds="uif")
    is_colour = array.ndim == 3 and array.shape[2] in (1, 3, 4)
    if not (array.ndim == 2 or is_colour) or not array.size:
        raise ArgumentError(
            f"pixels has the shape {array.shape}. Give one picture, as (height, width) or "
            "(height, width, 3): choose a plane and a channel, and put any colours last."
        )
    if math.prod(array.shape[:2]) > limits.PIXELS:
        raise ArgumentError(
            f"pixels has the shape {array.shape}, over the limit of {limits.PIXELS:,} pixels."
        )
    if array.dtype.kind == "f" and not np.isfinite(array).any():
        raise ArgumentError("pixels holds nothing but NaN or infinite values.")
    if is_colour:
        array = array[..., 0] if array.shape[2] == 1 else array[..., :3]
    copy = np.array(array, array.dtype.newbyteorder("="), order="C")
    copy.flags.writeable = False
    return copy


def as_labels(labels: ArrayLike, name: str, axes: tuple[str, ...]) -> np.ndarray:
    """Whole numbers from 0, or booleans."""
    array = _numbers(labels, name, kinds="buif")
    if array.ndim != len(axes) or not math.prod(array.shape[-2:]):
        raise ArgumentError(f"{name} has the shape {array.shape}. Give ({', '.join(axes)}).")
    fractional = (
        array.dtype.kind == "f" and not (np.isfinite(array) & (array == array.round())).all()
    )
    if fractional or array.min(initial=0) < 0:
        raise ArgumentError(
            f"{name} has fractional or negative {array.dtype} values. Give whole numbers with 0 "
            "for the background, or booleans."
        )
    return array


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise ArgumentError(f"{name} is {value!r}. Give a number over 0.")


def require_within(low: float, high: float, **values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not low <= value <= high:
            raise ArgumentError(f"{name} is {value!r}. Give a number from {low} to {high}.")


def _numbers(value: ArrayLike, name: str, kinds: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError:
        raise ArgumentError(f"{name} is a {type(value).__name__} of unequal parts.") from None
    if array.dtype.kind not in kinds:
        found = f"an array of {array.dtype}" if array.ndim else f"a {type(value).__name__}"
        raise ArgumentError(f"{name} is {found}. Give a numpy array of integers or floats.")
    return array

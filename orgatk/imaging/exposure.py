"""Undo the camera: its gain, its dark level, an inverted scale, and pixels that hold no picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from orgatk.imaging.levels import Levels
from orgatk.imaging.light import DARK_FLOOR, as_channels

USUAL_DEPTH = 0.72
"""The share of the background's light that the darkest parts of a brightfield picture absorb."""
MOST_NOISE = 0.03
"""As a share of the depth. A blank well is stretched only until its noise is this strong."""
INVERTED_SKEW = 0.2
DEPTH_PER_CONTRAST = 5
STEPS = 4096
"""Light is rounded to these steps, so a picture saved at another depth gives the same numbers.

In bf16 a network would magnify the least difference until it could tip a doubtful find.
"""


@dataclass(frozen=True)
class Light:
    values: np.ndarray
    """(height, width, channels) float32, where black is 0 and the background about 1."""
    blank: np.ndarray | None
    """(height, width): true where there is no picture, if anywhere."""
    unit: float
    """The step in the file's own levels that 1 stands for."""

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the picture, without any canvas around it."""
        if self.blank is None or self.blank.all():
            return 0, 0, self.values.shape[1], len(self.values)
        left, top, width, height = cv2.boundingRect((~self.blank).view(np.uint8))
        return left, top, left + width, top + height


def light_of(pixels: np.ndarray, channels: int, contrast: float | None = None) -> Light:
    """The same for any gain, offset or inversion, with the objects darker than the background.

    Given the `contrast` that objects should have, the file's zero is instead taken for black,
    unless the picture would then be far too faint.
    """
    values = as_channels(pixels, channels, keep_missing=True)
    if not (levels := Levels.of(values, pixels.dtype)):
        return Light(np.ones_like(values), np.ones(values.shape[:2], bool), 1.0)
    black, unit = _estimated(levels) if contrast is None else _trusted(levels, contrast)
    blank, background = levels.blank(values, abs(unit)), levels.background
    # In two steps, since a large offset would otherwise cost a float32 its last digits.
    values -= np.float32(background)
    values /= np.float32(unit)
    values += np.round((background - black) / unit, 4).astype(np.float32)
    values[blank] = 1
    np.clip(values, 0, None, out=values)
    values *= STEPS
    np.rint(values, out=values)
    values /= STEPS
    return Light(values, blank if blank.any() else None, abs(unit))


def _estimated(levels: Levels) -> tuple[np.ndarray, float]:
    """Each channel's black, and the step from there to the background: negative if inverted."""
    sign = -1 if levels.skew > INVERTED_SKEW else 1
    below, above = (levels.background - levels.low, levels.high - levels.background)[::sign]
    unit = sign * max(below, above / 2, levels.noise / MOST_NOISE) / USUAL_DEPTH or 1
    return levels.tint - unit, unit


def _trusted(levels: Levels, contrast: float) -> tuple[np.ndarray, float]:
    """Black, and the step from there to a typical level."""
    low, background, high = levels.low, levels.background, levels.high
    floor = DARK_FLOOR * background
    if low >= 0 and high + floor >= (low + floor) * math.exp(contrast):
        return np.zeros(1), max(background, high / 16) or 1
    depth = max(background - low, (high - background) / 2, levels.noise / MOST_NOISE)
    unit = depth / (1 - math.exp(-DEPTH_PER_CONTRAST * contrast)) or 1
    unit = min(unit, background) if low > 0 else unit
    return np.array([background - unit]), unit

"""Undo the camera: its gain, its dark level, an inverted scale, and pixels that hold no picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from orgatk.data.canvas import canvas_of
from orgatk.data.light import DARK_FLOOR, as_channels

SAMPLE_PIXELS = 600_000
THUMBNAIL_PIXELS = 16_000
TAIL = 0.0005
"""The share of pixels that are darker than a picture's darkest level, as it is taken here."""
USUAL_DEPTH = 0.72
"""The share of the background's light that the darkest parts of a brightfield picture absorb."""
MOST_NOISE = 0.03
"""As a share of the depth. A blank well is stretched only until its noise is this strong."""
INVERTED_SKEW = 0.2
STROKE, INK_EDGE = np.ones((11, 11), np.uint8), np.ones((5, 5), np.uint8)
FEWEST_INK_PIXELS = 12
LEVELS = 4096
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
    stride = math.ceil(math.sqrt(values[..., 0].size / SAMPLE_PIXELS))
    sample = values[::stride, ::stride]
    grey = sample.mean(2) if channels > 1 else sample[..., 0].copy()
    missing = ~np.isfinite(grey)
    if missing.all():
        return Light(np.ones_like(values), np.ones(values.shape[:2], bool), 1.0)
    if missing.any():
        grey[missing] = np.median(grey[~missing])
    canvas = canvas_of(grey)
    shown = ~(missing | canvas) if (~(missing | canvas)).any() else ~missing
    left, top, width, height = cv2.boundingRect(shown.view(np.uint8))
    box = slice(top, top + height), slice(left, left + width)
    sample, grey, shown = sample[box], grey[box], shown[box]
    background = _quantile(grey[shown][::3], 0.5)
    grey[~shown] = background
    noise = max(_noise(grey, shown), 0.5 if pixels.dtype.kind in "iu" else 0)
    smooth = _without_captions(cv2.medianBlur(grey, 3), background, pixels.dtype != np.uint8)
    low, high = (_quantile(smooth[shown], share) for share in (TAIL, 1 - TAIL))

    if contrast is None:
        sign = -1 if _skew(smooth, low, high) > INVERTED_SKEW else 1
        below, above = (background - low, high - background)[::sign]
        unit = sign * max(below, above / 2, noise / MOST_NOISE) / USUAL_DEPTH or 1
        black = background - unit
        if channels > 1:  # A tinted medium is white too.
            black = np.median(sample[shown][::3], axis=0) - unit
    else:
        black, unit = _trusted(background, low, high, noise, contrast)

    margin = 2 * max(float(np.ptp(smooth)), abs(unit))
    blank = _outside(values, float(smooth.min()) - margin, float(smooth.max()) + margin)
    if canvas.any() and not canvas.all():
        spread = cv2.dilate(canvas.view(np.uint8), np.ones((3, 3))) if stride > 1 else canvas
        blank |= spread.repeat(stride, 0).repeat(stride, 1)[: len(blank), : blank.shape[1]] > 0
    # In two steps, since a large offset would otherwise cost a float32 its last digits.
    values -= np.float32(background)
    values /= np.float32(unit)
    values += np.float32(np.round((background - black) / unit, 4))
    values[blank] = 1
    np.clip(values, 0, None, out=values)
    values *= LEVELS
    np.rint(values, out=values)
    values /= LEVELS
    return Light(values, blank if blank.any() else None, abs(unit))


def _trusted(
    background: float, low: float, high: float, noise: float, contrast: float
) -> tuple[float, float]:
    """Black, and the step from there to a typical level."""
    floor = DARK_FLOOR * background
    if low >= 0 and high + floor >= (low + floor) * math.exp(contrast):
        return 0, max(background, high / 16) or 1
    depth = 1 - math.exp(-5 * contrast)
    unit = max(background - low, (high - background) / 2, noise / MOST_NOISE) / depth or 1
    unit = min(unit, background) if low > 0 else unit
    return background - unit, unit


def _quantile(levels: np.ndarray, share: float) -> float:
    """One of the levels themselves, so that it moves exactly with a gain or an offset."""
    rank = round(share * (len(levels) - 1))
    return float(np.partition(levels, rank)[rank])


def _noise(grey: np.ndarray, shown: np.ndarray) -> float:
    """From the calmer part of the picture, between pixels too far apart to share their noise."""
    apart = int(np.clip(min(grey.shape) // 100, 3, 8))
    steps = np.abs(grey[::4, apart:] - grey[::4, :-apart])[shown[::4, apart:]]
    return _quantile(steps, 0.5) if len(steps) else 0


def _without_captions(grey: np.ndarray, background: float, deep: bool) -> np.ndarray:
    """Burnt-in text and sentinels have the picture's lowest or highest level, all over."""
    low, high = float(grey.min()), float(grey.max())
    for level in low, high:
        ink = (grey == level).view(np.uint8)
        if (
            np.count_nonzero(ink) >= FEWEST_INK_PIXELS
            and abs(level - background) > (high - low) / 5
        ):
            others = grey[ink == 0]
            apart = np.abs(others - level).min() > np.ptp(others) > 0
            if not (deep and apart and not 0 < level < 65535):
                solid = cv2.dilate(cv2.morphologyEx(ink, cv2.MORPH_OPEN, STROKE), STROKE)
                ink[solid > 0] = 0
            grey[cv2.dilate(ink, INK_EDGE) > 0] = background
    return grey


def _skew(grey: np.ndarray, low: float, high: float) -> float:
    """From -1, where all that stands out from its surroundings is dark, to 1 where it is bright."""
    stride = math.ceil(math.sqrt(grey.size / THUMBNAIL_PIXELS))
    levels = np.clip((grey[::stride, ::stride] - low) / (high - low or 1), -0.1, 1.1)
    thumbnail = np.rint(25 + 205 * levels).astype(np.uint8)
    surroundings = cv2.medianBlur(thumbnail, max(max(thumbnail.shape) // 16, 1) * 2 + 1)
    cubes = (thumbnail.astype(np.float32) - surroundings) ** 3
    return float(cubes.sum() / (np.abs(cubes).sum() or 1))


def _outside(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """NaN is outside any range."""
    channels = values.shape[2]
    return cv2.inRange(values, (low,) * channels, (high,) * channels) == 0

"""A picture's typical, darkest and brightest levels, from the pixels that really show it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from orgatk.imaging.canvas import canvas_of

SAMPLE_PIXELS = 600_000
THUMBNAIL_PIXELS = 16_000
MOST_DETAIL = 30
TAIL, LONGEST_TAIL = 0.0005, 100
"""The share of pixels, and the most, that are darker than what is taken as the darkest level."""
STROKE, NEAR = np.ones((11, 11), np.uint8), np.ones((5, 5), np.uint8)
FEWEST_INK_PIXELS = 12


@dataclass(frozen=True)
class Levels:
    """Each is one of the file's own values, so it moves exactly with a gain or an offset."""

    low: float
    background: float
    high: float
    tint: np.ndarray
    """The background in each channel."""
    noise: float
    skew: float
    """From -1, where all that stands out is darker than its surroundings, to 1."""
    sentinels: list[float]
    canvas: np.ndarray
    """For every `stride`th pixel."""
    stride: int

    @classmethod
    def of(cls, values: np.ndarray, stored_as: np.dtype) -> "Levels | None":
        """From (height, width, channels) float32. None if no pixel is a number."""
        stride = math.ceil(math.sqrt(values[..., 0].size / SAMPLE_PIXELS))
        sample = values[::stride, ::stride]
        grey = _grey(sample)
        if not (shown := np.isfinite(grey)).any():
            return None
        if not shown.all():
            grey[~shown] = np.median(grey[shown])
        canvas = canvas_of(grey)
        shown &= ~canvas
        if not shown.any():
            return None
        background = _quantile(grey[shown][::3], 0.5)
        tint = np.array([_quantile(channel[::3], 0.5) for channel in sample[shown].T])
        smooth = _despeckled(values, stride, background)
        grey[~shown] = smooth[~shown] = background

        left, top, width, height = cv2.boundingRect(shown.view(np.uint8))
        grey, smooth, shown = (
            part[top : top + height, left : left + width] for part in (grey, smooth, shown)
        )
        sentinels = [] if stored_as == np.uint8 else _sentinels(smooth)
        for sentinel in sentinels:
            smooth[smooth == sentinel] = background
        smooth = _without_captions(smooth, background)
        tail = min(TAIL, LONGEST_TAIL / shown.size)
        low, high = (_quantile(smooth[shown], share) for share in (tail, 1 - tail))
        noise = max(_noise(grey, shown, stride), 0.5 if stored_as.kind in "iu" else 0)
        skew = _skew(smooth, low, high)
        return cls(low, background, high, tint, noise, skew, sentinels, canvas, stride)

    def blank(self, values: np.ndarray, unit: float) -> np.ndarray:
        """(height, width): canvas, NaN, sentinels, and hot or dead pixels."""
        margin, channels = 2 * max(self.high - self.low, unit), values.shape[2]
        bounds = (self.low - margin,) * channels, (self.high + margin,) * channels
        blank = cv2.inRange(values, *bounds) == 0
        if blank.any():
            # A patch that is far out of range is a rare, bright object, unless it holds no number.
            patches = cv2.morphologyEx(blank.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2)))
            odd = values[blank]
            no_number = (~np.isfinite(odd) | np.isin(odd, self.sentinels)).any(1)
            blank[blank] = no_number | (cv2.dilate(patches, NEAR)[blank] == 0)
        if self.canvas.any():
            stride, side = self.stride, 1 if self.stride == 1 else 3
            canvas = cv2.dilate(self.canvas.view(np.uint8), np.ones((side, side)))
            blank |= canvas.repeat(stride, 0).repeat(stride, 1)[: len(blank), : blank.shape[1]] > 0
        return blank


def _grey(values: np.ndarray) -> np.ndarray:
    return values.mean(2) if values.shape[2] > 1 else values[..., 0].copy()


def _quantile(levels: np.ndarray, share: float) -> float:
    rank = round(share * (len(levels) - 1))
    return float(np.partition(levels, rank)[rank])


def _despeckled(values: np.ndarray, stride: int, background: float) -> np.ndarray:
    """The median of the 3 x 3 pixels around every `stride`th."""
    if stride > 3:
        values = values[np.ix_(*((np.arange(n) + 1) % stride < 3 for n in values.shape[:2]))]
    grey, step = _grey(values), min(stride, 3)
    grey[~np.isfinite(grey)] = background
    return cv2.medianBlur(grey, 3)[::step, ::step].copy()


def _noise(grey: np.ndarray, shown: np.ndarray, stride: int) -> float:
    """The typical step between pixels that are too far apart to share their noise."""
    apart = math.ceil(np.clip(min(grey.shape) * stride // 100, 3, 8) / stride)
    steps = np.abs(grey[::4, apart:] - grey[::4, :-apart])[shown[::4, apart:]]
    return _quantile(steps, 0.5) if len(steps) else 0


def _sentinels(grey: np.ndarray) -> list[float]:
    """Values such as -9999 that stand for no picture, and lie far from all the others."""
    found = []
    for level in float(grey.min()), float(grey.max()):
        if not 0 < level < 65535 and len(others := grey[grey != level]):
            found += [level] * bool(np.abs(others - level).min() > np.ptp(others) > 0)
    return found


def _without_captions(grey: np.ndarray, background: float) -> np.ndarray:
    """Burnt-in text is thin, and has the picture's lowest or highest level all over."""
    low, high = float(grey.min()), float(grey.max())
    rest = grey.copy()
    for level in low, high:
        ink = (grey == level).view(np.uint8)
        far = abs(level - background) > (high - low) / 5
        if far and np.count_nonzero(ink) >= FEWEST_INK_PIXELS:
            ink[cv2.dilate(cv2.morphologyEx(ink, cv2.MORPH_OPEN, STROKE), STROKE) > 0] = 0
            rest[cv2.dilate(ink, NEAR) > 0] = background
    # If nothing else shows, it may be no text at all, but small objects that saturate the camera.
    return rest if np.ptp(rest) > (high - low) / 10 else grey


def _skew(grey: np.ndarray, low: float, high: float) -> float:
    stride = math.ceil(math.sqrt(grey.size / THUMBNAIL_PIXELS))
    levels = (grey - low) / np.float32(high - low or np.ptp(grey) or 1)
    thumbnail = np.rint(25 + 205 * levels[::stride, ::stride].clip(-0.1, 1.1)).astype(np.uint8)
    around = cv2.medianBlur(thumbnail, max(max(thumbnail.shape) // 16, 1) * 2 + 1)
    # Every pixel counts, since a sparse well's few objects could all miss the thumbnail.
    detail = levels - cv2.resize((around.astype(np.float32) - 25) / 205, grey.shape[::-1])
    detail = detail.clip(-MOST_DETAIL, MOST_DETAIL, out=detail)
    cubes = detail * detail * detail
    return float(cubes.sum() / (np.abs(cubes).sum() or 1))

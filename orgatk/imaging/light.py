"""Brightfield objects multiply the light that falls on them, so in logarithms they add.

An image is split into smooth lighting and the shading that objects put on it. Shading is the
same whatever the exposure or bit depth, and it is what every network here sees or draws.
"""

import cv2
import numpy as np

from orgatk.imaging.levels import Levels

# Added before the logarithm, as a share of the mean, so that black pixels stay finite.
DARK_FLOOR = 0.05
STRIP = 1024
OFFSET = 0.7
"""A picture whose darkest level is over this share of its brightest sits on an offset."""


def as_channels(pixels: np.ndarray, channels: int, keep_missing: bool = False) -> np.ndarray:
    """Any image as float32 (height, width, channels), for 1 or 3 channels."""
    pixels = np.atleast_3d(pixels if keep_missing else filled(pixels))
    light = np.empty((*pixels.shape[:2], channels), np.float32)
    for rows in _strips(len(pixels)):
        part = pixels[rows]
        if part.shape[2] > channels:
            red, green, blue = np.moveaxis(part.astype(np.float32), 2, 0)
            # Written so that three equal channels give exactly their own level.
            part = (green + 0.299 * (red - green) + 0.114 * (blue - green))[..., None]
        light[rows] = part
    return light


def filled(pixels: np.ndarray) -> np.ndarray:
    """With the median in place of NaN and infinity."""
    if pixels.dtype.kind != "f" or (finite := np.isfinite(pixels)).all():
        return pixels
    return np.where(finite, pixels, np.median(pixels[finite]))


def looks_grey(pixels: np.ndarray) -> bool:
    """JPEG leaves a level or two of colour in a grey picture, and that does not count."""
    pixels = filled(pixels)
    noise = 0.02 * pixels.mean() + (1 if pixels.dtype == np.uint8 else 0)
    return pixels.ndim == 2 or bool(np.ptp(pixels, axis=2).mean() <= noise)


def resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """(height, width, channels), averaged when it shrinks."""
    if image.shape[:2] == (height, width):
        return image
    method = cv2.INTER_AREA if height < image.shape[0] else cv2.INTER_LINEAR
    return np.atleast_3d(cv2.resize(image, (width, height), interpolation=method))


def split_lighting(
    light: np.ndarray, sigma: float, blank: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The shading, and a thumbnail of the lighting: what varies more slowly than `sigma` px.

    `light` itself becomes the shading, since a stitched field leaves no room for copies.
    Pixels that are `blank` add nothing to the lighting, and get no shading.
    """
    height, width = light.shape[:2]
    light += np.float32(DARK_FLOOR * light.mean() or 1)
    np.log(light, out=light)

    def smoothed(image: np.ndarray) -> np.ndarray:
        size = (max(round(4 * side / sigma), 1) for side in (height, width))
        thumbnail = resized(image, *size).astype(np.float32)
        return np.atleast_3d(cv2.GaussianBlur(thumbnail, (0, 0), 4, borderType=cv2.BORDER_REFLECT))

    if blank is None:
        lighting = smoothed(light)
    else:
        light[blank] = 0
        shown = np.where(blank, np.uint8(0), np.uint8(255))[..., None]
        lighting = smoothed(light) / np.maximum(smoothed(shown) / 255, 1e-3)
    widened = resized(lighting, len(lighting), width)
    for columns in _strips(width):
        light[:, columns] -= resized(widened[:, columns], height, widened[:, columns].shape[1])
    if blank is not None:
        light[blank] = 0
    return light, lighting


def relight(shading: np.ndarray, lighting: np.ndarray) -> np.ndarray:
    """The inverse of `split_lighting`."""
    lifted = np.exp(shading + resized(lighting, *shading.shape[:2]))
    return lifted - lifted.mean() * DARK_FLOOR / (1 + DARK_FLOOR)


def display_range(pixels: np.ndarray) -> np.ndarray:
    """Float32 from 0 to 1: 8-bit images as they are, and others by their brightest part."""
    levels = filled(pixels).astype(np.float32)
    if pixels.dtype == np.uint8:
        return levels / 255
    without_hot_pixels = cv2.medianBlur(levels, 3)
    black = min(float(without_hot_pixels.min()), 0)
    return ((levels - black) / (float(without_hot_pixels.max()) - black or 1)).clip(0, 1)


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """For people to look at. A few hot pixels do not darken the rest, nor an offset fade it."""
    if pixels.dtype == np.uint8:
        return pixels
    colours = as_channels(pixels, np.atleast_3d(pixels).shape[2], keep_missing=True)
    seen = Levels.of(colours, pixels.dtype)
    if seen and (seen.sentinels or seen.canvas.any() or not 0 <= seen.low < OFFSET * seen.high):
        span = seen.high - seen.low or 1
        stretched = np.nan_to_num((colours - seen.low) / span * 0.8 + 0.15).clip(0, 1)
        return (255 * stretched).round().astype(np.uint8).reshape(pixels.shape)
    levels = display_range(pixels)
    white = float(np.percentile(levels[::4, ::4], 99.9)) or 1
    return (255 * np.minimum(levels / white, 1)).round().astype(np.uint8)


def _strips(length: int) -> list[slice]:
    return [slice(start, start + STRIP) for start in range(0, length, STRIP)]

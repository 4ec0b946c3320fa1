"""Brightfield objects multiply the light that falls on them, so in logarithms they add.

An image is split into smooth lighting and the shading that objects put on it. Shading is the
same whatever the exposure or bit depth, and it is what every network here sees or draws.
"""

import cv2
import numpy as np

# Added before the logarithm, as a share of the mean, so that black pixels stay finite.
DARK_FLOOR = 0.05
STRIP = 1024
SPARE_BITS = 12
"""Of a float32's 24. The other 12 still hold more than a camera's noise leaves of a level."""


def as_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    """Any image as float32 (height, width, channels), for 1 or 3 channels."""
    pixels = np.atleast_3d(pixels)
    light = np.empty((*pixels.shape[:2], channels), np.float32)
    for rows in _strips(len(pixels)):
        part = pixels[rows]
        if part.shape[2] > channels:
            part = np.atleast_3d(cv2.cvtColor(part.astype(np.float32), cv2.COLOR_RGB2GRAY))
        light[rows] = part
    return light


def remove_exposure(light: np.ndarray) -> float:
    """Divide by the brightest level, in place, and return it.

    The result is rounded, so that a picture saved at another depth gives the very same numbers.
    In bf16 a network would magnify the least difference until it could tip a doubtful find.
    """
    light -= min(light.min(), 0)  # Signed formats put black below zero.
    light /= (peak := light.max() or 1)
    bits = light.view(np.int32)
    bits += 1 << SPARE_BITS - 1
    bits &= -1 << SPARE_BITS
    return float(peak)


def looks_grey(pixels: np.ndarray) -> bool:
    """JPEG leaves a level or two of colour in a grey picture, and that does not count."""
    noise = 0.02 * pixels.mean() + (1 if pixels.dtype == np.uint8 else 0)
    return pixels.ndim == 2 or bool(np.ptp(pixels, axis=2).mean() <= noise)


def resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """(height, width, channels), averaged when it shrinks."""
    if image.shape[:2] == (height, width):
        return image
    method = cv2.INTER_AREA if height < image.shape[0] else cv2.INTER_LINEAR
    return np.atleast_3d(cv2.resize(image, (width, height), interpolation=method))


def split_lighting(light: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The shading, and a thumbnail of the lighting: what varies more slowly than `sigma` px.

    `light` itself becomes the shading, since a stitched field leaves no room for copies.
    """
    height, width = light.shape[:2]
    light += np.float32(DARK_FLOOR * light.mean() or 1)
    np.log(light, out=light)
    step = sigma / 4
    thumbnail = resized(light, max(round(height / step), 1), max(round(width / step), 1))
    lighting = np.atleast_3d(cv2.GaussianBlur(thumbnail, (0, 0), 4, borderType=cv2.BORDER_REFLECT))
    widened = resized(lighting, len(lighting), width)
    for columns in _strips(width):
        light[:, columns] -= resized(widened[:, columns], height, widened[:, columns].shape[1])
    return light, lighting


def relight(shading: np.ndarray, lighting: np.ndarray) -> np.ndarray:
    """The inverse of `split_lighting`."""
    lifted = np.exp(shading + resized(lighting, *shading.shape[:2]))
    return lifted - lifted.mean() * DARK_FLOOR / (1 + DARK_FLOOR)


def display_range(pixels: np.ndarray) -> np.ndarray:
    """Float32 from 0 to 1: 8-bit images as they are, and others by their brightest pixel."""
    black = min(float(pixels.min()), 0)
    white = 255 if pixels.dtype == np.uint8 else float(pixels.max()) - black or 1
    return (pixels.astype(np.float32) - black) / white


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """For people to look at. A few hot pixels do not darken the rest."""
    if pixels.dtype == np.uint8:
        return pixels
    levels = display_range(pixels)
    white = float(np.percentile(levels[::4, ::4], 99.9)) or 1
    return (255 * np.minimum(levels / white, 1)).round().astype(np.uint8)


def _strips(length: int) -> list[slice]:
    return [slice(start, start + STRIP) for start in range(0, length, STRIP)]

"""Outlines drawn over images."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from orgatk.data.dataset import Image, Instance
from orgatk.geometry.outlines import traced
from orgatk.imaging.light import eight_bit, resized
from orgatk.imaging.palette import colour

PANEL = 384
CAPTION = 26
LABEL = 11
"""The height of an id, in pixels."""
SCREEN = 1000
"""A larger picture is seen shrunk, so its lines and ids are drawn larger."""
FONT = cv2.FONT_HERSHEY_SIMPLEX
CLASS_COLOURS = np.array([(90, 120, 255), (255, 80, 80), (60, 220, 160), (255, 220, 60)])


def shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    """In 8 bits, with neither side over `side`."""
    return _scaled(pixels, min(side / max(pixels.shape[:2]), 1))


def outlined(
    pixels: np.ndarray,
    colours: Mapping[Instance, Sequence[int]],
    scale: float = 1,
    labels: Mapping[Instance, str] | None = None,
) -> np.ndarray:
    """An RGB picture, with each label written in its object."""
    picture = _scaled(pixels, scale)
    picture = picture.repeat(3 // picture.shape[2], axis=2)
    weight = max(max(picture.shape[:2]) / SCREEN, 1)
    thickness, height = round(weight), LABEL * weight
    for instance, ink in colours.items():
        rings = [(16 * ((r + 0.5) * scale - 0.5)).astype(np.int32) for r in traced(instance.mask)]
        cv2.polylines(picture, rings, True, ink, thickness, cv2.LINE_AA, shift=4)
    for instance, text in (labels or {}).items():
        mask, size = instance.mask, 0.35 * weight
        (width, rise), _ = cv2.getTextSize(text, FONT, size, thickness)
        x, y = (scale * mask.centre + (-width / 2, rise / 2)).astype(int).tolist()
        if (top := scale * mask.y) > height > scale * mask.length / 3:
            y = round(top - 3 * weight)  # Inside so small an object, it would hide it.
        x, y = max(min(x, picture.shape[1] - width), 0), max(y, rise)
        for shift, ink in (thickness, (0, 0, 0)), (0, colours[instance]):
            corner = x + shift, y + shift
            cv2.putText(picture, text, corner, FONT, size, ink, thickness, cv2.LINE_AA)
    return picture


def inked(sketch: np.ndarray) -> np.ndarray:
    """A generator's input, with a colour for each class."""
    return (sketch.max(0) @ (CLASS_COLOURS / 255).astype(np.float32)).clip(0, 255).astype(np.uint8)


def contact_sheet(rows: Sequence[tuple[str, Sequence[Image]]]) -> np.ndarray:
    """One captioned row for each set of outlines. Every row shows the first row's pictures."""
    pictures = [image.read() for image in rows[0][1]]
    sheet = np.full((len(rows) * (CAPTION + PANEL), len(pictures) * PANEL, 3), 255, np.uint8)
    for row, (caption, images) in enumerate(rows):
        top = row * (CAPTION + PANEL) + CAPTION
        cv2.putText(sheet, caption, (6, top - 8), FONT, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
        for column, (image, pixels) in enumerate(zip(images, pictures, strict=True)):
            colours = {instance: colour(index) for index, instance in enumerate(image.objects)}
            panel = outlined(pixels, colours, (PANEL - 4) / max(pixels.shape[:2]))
            sheet[top:, column * PANEL + 2 :][: len(panel), : panel.shape[1]] = panel
    return sheet


def _scaled(pixels: np.ndarray, scale: float) -> np.ndarray:
    height, width = (max(round(side * scale), 1) for side in pixels.shape[:2])
    return resized(np.atleast_3d(eight_bit(pixels)), height, width)

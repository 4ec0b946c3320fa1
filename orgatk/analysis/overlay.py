"""Outlines drawn over images."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from orgatk.data.dataset import Image
from orgatk.data.light import as_channels, display_range, resized

PANEL = 384
CAPTION = 26
GOLDEN_TURN = 0.618


def outlined(image: Image, pixels: np.ndarray, side: int) -> np.ndarray:
    """An RGB picture whose longer side is `side`, with each object in a colour of its own."""
    scale = side / max(image.height, image.width)
    height, width = max(round(image.height * scale), 1), max(round(image.width * scale), 1)
    light = 255 * as_channels(display_range(pixels), 3)
    picture = resized(light.astype(np.uint8), height, width)
    for index, instance in enumerate(image.objects):
        mask = instance.mask
        colour = [255 * part for part in colorsys.hsv_to_rgb(index * GOLDEN_TURN % 1, 0.8, 1)]
        contours, _ = cv2.findContours(
            mask.pixels.astype(np.uint8),
            cv2.RETR_LIST,
            cv2.CHAIN_APPROX_NONE,
            offset=(mask.x, mask.y),
        )
        sixteenths = [(16 * ((points + 0.5) * scale - 0.5)).astype(np.int32) for points in contours]
        cv2.polylines(picture, sixteenths, True, colour, 1, cv2.LINE_AA, shift=4)
    return picture


def contact_sheet(rows: Sequence[tuple[str, Sequence[Image]]]) -> np.ndarray:
    """One captioned row for each set of outlines. Every row shows the first row's pictures."""
    pictures = [image.read() for image in rows[0][1]]
    sheet = np.full((len(rows) * (CAPTION + PANEL), len(pictures) * PANEL, 3), 255, np.uint8)
    for row, (caption, images) in enumerate(rows):
        top = row * (CAPTION + PANEL) + CAPTION
        cv2.putText(
            sheet, caption, (6, top - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
        )
        for column, (image, pixels) in enumerate(zip(images, pictures, strict=True)):
            panel = outlined(image, pixels, PANEL - 4)
            sheet[top:, column * PANEL + 2 :][: len(panel), : panel.shape[1]] = panel
    return sheet

"""How many times a picture could be halved before it lost any detail."""

import cv2
import numpy as np

from orgatk.data.dataset import Dataset
from orgatk.errors import UnreadableImageError
from orgatk.imaging.light import as_channels

IMAGES_TO_LOOK_AT = 8
MOST_SIDE, LEAST_SIDE = 2048, 48
EDGES = 99.8
"""The percentile of detail that stands for a picture's strongest edges."""
SHARP = 0.69
"""In a picture that is in focus, edges are this strong at one octave beside the next."""
LOSS_PER_OCTAVE = 0.22
"""How much that falls when the picture is enlarged twofold."""
BLURRED = 0.58


def softness_of(dataset: Dataset) -> float:
    """In octaves, from the sharper of a few images, since any plate has wells out of focus."""
    each = []
    for image in dataset.sample(IMAGES_TO_LOOK_AT).images:
        try:
            each.append(_softness(image.read()))
        except UnreadableImageError:
            continue
    return round(float(np.percentile(each, 25)), 2) if each else 0.0


def _softness(pixels: np.ndarray) -> float:
    top, left = (max(side - MOST_SIDE, 0) // 2 for side in pixels.shape[:2])
    middle = pixels[top : top + MOST_SIDE, left : left + MOST_SIDE]
    level = as_channels(middle, 1)[..., 0]
    edges: list[float] = []
    while min(level.shape) >= LEAST_SIDE:
        coarser = cv2.pyrDown(level)
        detail = cv2.absdiff(level, cv2.pyrUp(coarser, dstsize=level.shape[::-1]))
        edges.append(float(np.percentile(detail[4:-4:2, 4:-4], EDGES)))
        level = coarser
        if len(edges) > 1 and edges[-2] >= BLURRED * edges[-1]:
            shortfall = (SHARP - edges[-2] / (edges[-1] or 1)) / LOSS_PER_OCTAVE
            return max(len(edges) - 2 + max(shortfall, -0.3), 0) if edges[-1] else 0
    return 0  # It has no edges at any size, as a blank well has none.

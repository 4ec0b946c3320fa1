"""Find the canvas that a stitcher or an exporter has put around a picture."""

import cv2
import numpy as np

FLAT = np.ones((5, 5), np.uint8)
"""A camera's noise never leaves this many neighbours equal."""
LEAST_SHARE = 0.002
MOST_COLOURS = 2
RECTANGULAR = 0.95
"""The share of its box that a part must fill."""
SPANNING = 0.8
ABRUPT = 0.3
"""The step from canvas to picture, as a share of the range of levels. Clipping comes gradually."""
SMEAR = np.ones((25, 25), np.uint8)
"""JPEG smears the canvas's edge by up to 8 px."""


def canvas_of(grey: np.ndarray) -> np.ndarray:
    """True where a float32 image is canvas, or a caption written on that."""
    canvas = np.zeros(grey.shape, bool)
    flat = cv2.erode(grey, FLAT) == cv2.dilate(grey, FLAT)
    if np.count_nonzero(flat) >= LEAST_SHARE * grey.size:
        levels, counts = np.unique(grey[flat], return_counts=True)
        for index in np.argsort(-counts)[:MOST_COLOURS]:
            if counts[index] >= LEAST_SHARE * grey.size:
                canvas |= _canvas_at(grey, levels[index], flat)
    return canvas


def _canvas_at(grey: np.ndarray, level: float, flat: np.ndarray) -> np.ndarray | bool:
    """A noiseless background is flat too, but what it surrounds is not shaped like a picture."""
    plain = _frames_and_blocks(cv2.dilate((flat & (grey == level)).view(np.uint8), FLAT))
    _, parts, stats, _ = cv2.connectedComponentsWithStats((~plain).view(np.uint8))
    _, _, width, height, area = stats.T
    large = (area > 10 * LEAST_SHARE * grey.size) & (np.arange(len(area)) > 0)
    rectangular = large & (area >= RECTANGULAR * width * height)
    spanning = large & ((width >= SPANNING * grey.shape[1]) | (height >= SPANNING * len(grey)))
    picture = (rectangular | spanning)[parts]
    if not plain.any() or not picture.any() or flat[picture].mean() > 0.5:
        return False
    if area[rectangular | spanning].sum() < SPANNING * area[1:].sum():
        return False
    steps, outside = np.abs(grey - level), (~picture).view(np.uint8)
    edge = picture & cv2.dilate(outside, SMEAR).view(bool)
    step = np.percentile(steps[edge], 85)
    if step > ABRUPT * np.percentile(steps[picture][::7], 99):
        # Only what is joined to the canvas: a dark rim near it is still picture.
        _, alike = cv2.connectedComponents((~picture | (edge & (steps < step / 3))).view(np.uint8))
        smeared = picture & np.isin(alike, np.unique(alike[~picture]))
        return ~picture | cv2.dilate(smeared.view(np.uint8), FLAT).view(bool)
    boxed = area[rectangular].sum() == np.count_nonzero(picture)
    return ~picture if boxed and plain.mean() > 0.1 else False


def _frames_and_blocks(plain: np.ndarray) -> np.ndarray:
    """The parts that are rectangles or run along the border, as saturated objects do not."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(plain)
    parts = np.asarray(labels, np.int32)
    _, _, width, height, area = stats.T
    border = np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    wanted = np.bincount(border, minlength=count) > len(border) / 16
    wanted |= (area >= RECTANGULAR * width * height) & (area >= LEAST_SHARE * plain.size)
    wanted[parts[[0, 0, -1, -1], [0, -1, 0, -1]]] = True
    wanted[0] = False
    return wanted[parts]

"""Random numbers and textures."""

import math
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

Option = TypeVar("Option")
SHEET_SIDE, SHEET_SIGMA = 512, 2.0


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def one_of(rng: Generator, weights: Mapping[Option, float]) -> Option:
    shares = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


def heading(rng: Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * math.pi)
    return np.array([math.cos(angle), math.sin(angle)])


def mottle(rng: Generator, side: int, sigma: float, stretch: float = 1) -> np.ndarray:
    """A square of noise with a spread of 1, whose blotches are about `sigma` px in radius.

    It is a random view of one sheet, so coarse noise costs no more than fine.
    """
    cos, sin = heading(rng) * SHEET_SIGMA / sigma
    x, y = rng.uniform(0, SHEET_SIDE, 2)
    view = np.array([[cos / stretch, -sin / stretch, x], [sin, cos, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    noise = cv2.warpAffine(_sheet(), view, (side, side), flags=flags, borderMode=cv2.BORDER_WRAP)
    # Interpolation leaves creases, which refraction would show.
    return blurred(noise, min(sigma / 4, 5)) if sigma > 2 * SHEET_SIGMA else noise


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


@cache
def _sheet() -> np.ndarray:
    white = np.random.default_rng(0).standard_normal((SHEET_SIDE, SHEET_SIDE), np.float32)
    sheet = blurred(np.pad(white, 16, "wrap"), SHEET_SIGMA)[16:-16, 16:-16]
    return sheet / sheet.std()

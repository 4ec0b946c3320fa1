"""Weak and strong changes to a crop's look. On shading, a gain is a change of gamma."""

import cv2
import numpy as np

from orgatk.simulation.camera import caption


def weak(shading: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What differs between two sessions at one microscope: contrast, level and noise."""
    shading = shading * np.float32(np.exp(rng.uniform(-0.4, 0.4))) + np.float32(rng.normal(0, 0.2))
    if rng.random() < 0.3:
        shading += np.float32(rng.uniform(0, 0.15)) * rng.standard_normal(shading.shape, np.float32)
    return shading


def strong(shading: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Colour jitter, greyscale, Gaussian blur and cutout, on top of the weak changes."""
    size, _, channels = shading.shape
    shading = weak(shading, rng) * np.exp(rng.uniform(-0.3, 0.3, channels)).astype(np.float32)
    if rng.random() < 0.2:
        shading[:] = shading.mean(2, keepdims=True)
    if rng.random() < 0.5:
        # Much more would make an object look like the defocused ones that people leave unlabelled.
        shading = np.atleast_3d(cv2.GaussianBlur(shading, (0, 0), rng.uniform(0.3, 1.0)))
    for _ in range(rng.integers(4)):
        (left, top), (width, height) = rng.integers(size, size=2), rng.integers(4, 17, size=2)
        shading[top : top + height, left : left + width] = 0
    return shading


def captioned(shading: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Burnt-in text is full of rings, and few labelled images show any."""
    ink = caption(len(shading), rng)[..., None]
    level = rng.uniform(1.5, 6) if rng.random() < 0.5 else -rng.uniform(3, 15)
    return shading * (1 - ink) + np.float32(level) * ink


def curved(shading: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random, strictly increasing curve that leaves the background where it is."""
    knots = np.array([-100, -4, -2, -1, 0, 1, 2, 4, 100])
    levels = np.cumsum([0, *(np.diff(knots) * np.exp(rng.uniform(-0.5, 0.5, len(knots) - 1)))])
    return np.interp(shading, knots, levels - levels[knots == 0]).astype(np.float32)

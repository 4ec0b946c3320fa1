"""From light to the numbers in a file."""

import cv2
import numpy as np
from numpy.random import Generator

from orgatk.simulation.chance import blurred, log_uniform
from orgatk.simulation.scene import Scene

MEDIUM_TINT, CELL_TINT = np.array([1, 0.88, 0.85]), np.array([0.8, 1, 1.25])
"""The medium is pink, and cells are brown."""
DYE_TINT = np.array([0.05, 1, 0.2])


def photograph(objects: np.ndarray, ground: np.ndarray, scene: Scene, rng: Generator) -> np.ndarray:
    """uint8 pixels, from the sum of the objects' patches and the shading of all else."""
    if scene.microscope.optics == "fluorescence":
        light = (objects + log_uniform(rng, 0.001, 0.08)) * np.exp(ground)
        light = light[..., None] * DYE_TINT if scene.color else light
        gain = log_uniform(rng, 120, 900 if scene.messy else 250)
        pixels = _exposed(light, gain, 2 * scene.noise, rng)
    else:
        light = _transmitted(objects + ground, scene.color, rng)
        gain = rng.uniform(*((50, 120) if scene.microscope.optics == "phase" else (110, 225)))
        if scene.messy and rng.random() < 0.06:  # Overexposed.
            gain = rng.uniform(240, 290)
        pixels = _exposed(light, gain, scene.noise, rng)
    return _processed(pixels, rng) if scene.messy else pixels


def _transmitted(shading: np.ndarray, color: bool, rng: Generator) -> np.ndarray:
    """Light from 0 to about 1. Stray light keeps the darkest parts from being black."""
    if color:
        shading = shading[..., None] * CELL_TINT + np.log(MEDIUM_TINT) * rng.uniform(0.5, 1.5)
    stray = log_uniform(rng, 0.01, 0.25)
    light = np.exp(np.minimum(shading, 1.3 * np.tanh(np.abs(shading) / 1.3)))
    return (light + stray) / (1 + stray)


def _exposed(light: np.ndarray, gain: float, noise: float, rng: Generator) -> np.ndarray:
    """uint8. `noise` is the spread at full light, as a share of it."""
    grain = rng.standard_normal(light.shape, np.float32)
    if rng.random() < 0.5:  # A colour camera interpolates between its pixels.
        grain = 2 * blurred(grain, rng.uniform(0.5, 0.9))
    light = light + noise * np.sqrt(np.maximum(light, 0) + 0.02) * grain
    return (gain * light).round().clip(0, 255).astype(np.uint8)


def _processed(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """What a camera's software may do: sharpen, burn in a caption, and compress."""
    if rng.random() < 0.12:
        amount = rng.uniform(0.3, 1.5)
        pixels = cv2.addWeighted(pixels, 1 + amount, blurred(pixels, rng.uniform(1, 3)), -amount, 0)
    if rng.random() < 0.15:
        ink = caption(len(pixels), rng).reshape(pixels.shape[:2] + (1,) * (pixels.ndim - 2))
        pixels = (pixels * (1 - ink) + ink * rng.choice([0, 255])).astype(np.uint8)
    if rng.random() < 0.35:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 96))
        decoded = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_UNCHANGED)
        pixels = np.asarray(decoded)
    return pixels


def caption(side: int, rng: Generator) -> np.ndarray:
    """A scale bar and time stamps on a square, as the share of each pixel that is ink."""
    ink = np.zeros((side, side), np.uint8)
    for _ in range(rng.integers(1, 3)):
        x, y = (rng.uniform((-0.1, 0.1), (0.7, 1)) * side).astype(int).tolist()
        a, b, c = rng.integers(0, 100, 3) * rng.integers(0, 2, 3)
        texts = f"{a}00 um", f"{a:02}d {b:02}:{c:02}:00", f"{'ABCDGOQ'[a % 7]}{b:02} day {c} Pos 8"
        size, font = log_uniform(rng, 0.4, 1.8), int(rng.choice([0, 0, 1, 2, 4]))
        stroke = max(round(size * rng.uniform(0.5, 2.5)), 1)
        cv2.putText(ink, texts[rng.integers(3)], (x, y), font, size, 255, stroke, cv2.LINE_AA)
        if rng.random() < 0.6:
            corner = x + int(rng.integers(40, 200)), y + int(rng.integers(8, 18))
            cv2.rectangle(ink, (x, y + 7), corner, 255, int(rng.choice([cv2.FILLED, 1])))
    return ink.astype(np.float32) / 255

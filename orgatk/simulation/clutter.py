"""What lies in a well and is no organoid."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from orgatk.simulation.chance import blurred, heading, log_uniform, mottle
from orgatk.simulation.specimens import Specimen, Tissue, organoid


def single_cell(rng: Generator, radius: float) -> Specimen:
    """Round and bright, as a living cell is."""
    return organoid(rng, "dense", radius, Tissue(opacity=log_uniform(rng, 0.03, 0.3)))


def dead_clump(rng: Generator, radius: float) -> Specimen:
    """Dull, grainy and misshapen."""
    tissue = Tissue(
        cell=radius * rng.uniform(0.25, 0.5),
        opacity=log_uniform(rng, 0.06, 0.35),
        grain=rng.uniform(0.1, 0.45),
        roughness=rng.uniform(0.3, 1.2),
        irregularity=rng.uniform(0.03, 0.11),
        tubular=0.2,
    )
    clump = organoid(rng, "dense", radius, tissue)
    return replace(clump, thickness=clump.thickness * rng.uniform(0.15, 0.7))


def debris(rng: Generator, radius: float) -> Specimen:
    """Crumbs of dead cells, with no smooth edge."""
    side, pitch = 40, radius / 9
    steps = np.linspace(-2.2, 2.2, side, dtype=np.float32)
    stretch = log_uniform(rng, 1, 2.2)
    cos, sin = heading(rng).tolist()
    x, y = steps * cos + steps[:, None] * sin, steps[:, None] * cos - steps * sin
    crumbs = 1 - np.hypot(x, y * stretch) ** 2 + rng.uniform(0.3, 0.9) * mottle(rng, side, 2)
    crumbs = np.clip(crumbs, 0, 1)
    return Specimen(
        crumbs * rng.uniform(1, 6), crumbs * log_uniform(rng, 0.12, 0.8), crumbs, radius, pitch
    )


def fibre(rng: Generator, length: float) -> Specimen:
    """Lint, or a scratch in the plastic."""
    side = 192
    bends = np.cumsum(rng.normal(0, log_uniform(rng, 0.004, 0.05), 40)).cumsum() + rng.uniform(0, 7)
    path = np.cumsum(np.stack([np.cos(bends), np.sin(bends)], 1), 0) * side / 46
    path += side / 2 - (path.min(0) + path.max(0)) / 2
    drawn = np.zeros((side, side), np.uint8)
    cv2.polylines(
        drawn, [(path * 8).astype(np.int32)], False, 255, int(log_uniform(rng, 1, 16)), shift=3
    )
    inside = cv2.distanceTransform(drawn, cv2.DIST_L2, 3)
    chord = blurred(np.sqrt(inside * (2 * inside.max() - inside)), 0.7)
    chord *= np.exp(0.2 * mottle(rng, side, 5))
    absorbance = chord / chord.max() * log_uniform(rng, 0.05, 1.6)
    return Specimen(2 * chord, absorbance, inside, length / 2, length / side)


def bubble(rng: Generator, radius: float) -> Specimen:
    """Air reflects all but the light through its middle, so it is a perfect, black ring."""
    steps = np.linspace(-1.1, 1.1, 128, dtype=np.float32)
    out = np.hypot(steps, steps[:, None])
    ring = np.clip((out - rng.uniform(0.2, 0.6)) * rng.uniform(4, 10), 0, 1) + 0.04
    absorbance = rng.uniform(2.2, 4) * ring * np.clip((1 - out) * 60, 0, 1)
    return Specimen(np.zeros_like(out), absorbance, 1 - out, radius, radius * 2.2 / len(steps))


def gel(rng: Generator, side: int) -> np.ndarray:
    """The shading of the matrix and the plastic: clouds, grain, and the marks of a mould."""
    shading = log_uniform(rng, 0.002, 0.05) * mottle(rng, side, log_uniform(rng, 5, 40))
    if rng.random() < 0.3:
        shading += log_uniform(rng, 0.004, 0.04) * mottle(rng, side, log_uniform(rng, 0.8, 4))
    if rng.random() < 0.15:
        streaks = mottle(rng, side, rng.uniform(1, 3), log_uniform(rng, 3, 25))
        shading += log_uniform(rng, 0.004, 0.03) * streaks * np.abs(streaks)
    if rng.random() < 0.12:
        patches = np.clip(mottle(rng, side, log_uniform(rng, 8, 40)) - 1, 0, 1)
        shading -= (
            rng.uniform(0.03, 0.2) * patches * (1 + 0.7 * mottle(rng, side, rng.uniform(1, 3)))
        )
    return shading


def well_shape(rng: Generator, side: int) -> np.ndarray:
    """How far each pixel is outside a round or square well, or a dome of gel."""
    whole = rng.random() < 0.4
    radius = side * (rng.uniform(0.25, 0.6) if whole else rng.uniform(0.6, 2.5))
    away = side * rng.uniform(0, 0.08) if whole else radius - side * rng.uniform(0, 0.5)
    centre = (side / 2 + away * heading(rng)).astype(np.float32)
    steps = np.arange(side, dtype=np.float32)
    x, y = np.abs(steps - centre[0]), np.abs(steps - centre[1])[:, None]
    power = rng.uniform(3, 8) if whole and rng.random() < 0.5 else 2
    return (x**power + y**power) ** (1 / power) - radius


def well_wall(rng: Generator, beyond: np.ndarray) -> np.ndarray:
    side = len(beyond)
    shading = -(rng.uniform(0, 1.6) ** 2) * (1 + np.tanh(beyond / log_uniform(rng, 3, 120))) / 2
    for _ in range(rng.integers(1, 4)):
        line = np.exp(-np.square((beyond - rng.normal(0, 6)) / log_uniform(rng, 1, 8)))
        shading += rng.normal(0, 0.18) * line * (1 + 0.4 * mottle(rng, side, side / 8))
    return shading


def lamp(rng: Generator, side: int) -> np.ndarray:
    """The shading of a lamp that is off centre."""
    x, y = (np.linspace(0, 1, side, dtype=np.float32) - rng.uniform(-0.2, 1.2) for _ in "xy")
    shading = -log_uniform(rng, 0.03, 1) * (x**2 + y[:, None] ** 2) / math.sqrt(2)
    return shading - shading.max()

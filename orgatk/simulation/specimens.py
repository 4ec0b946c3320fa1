"""What organoids are made of, before any light passes through them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from orgatk.choices import Morphology
from orgatk.simulation.chance import blurred, heading, log_uniform, mottle

GRID_RADII = 14, 80
FINEST_PITCH = 0.3
"""Each specimen has a grid of its own, on which its radius is in this range."""


@dataclass(frozen=True)
class Tissue:
    """How the organoids of one culture look."""

    cell: float = 3.0
    """A cell's radius, in pixels."""
    opacity: float = 0.25
    """The absorbance of a slab as thick as the organoid's radius."""
    grain: float = 0.15
    """How unevenly it absorbs."""
    roughness: float = 0.15
    """How unevenly it refracts."""
    wall: float = 0.12
    """A cyst's, as a share of its radius."""
    irregularity: float = 0.04
    """How far outlines stray from a circle, as a share of the radius."""
    tubular: float = 0.0
    """The chance that one is long and bent, unless it is a cyst."""


@dataclass(frozen=True)
class Specimen:
    """Square maps, on a grid whose cells are `pitch` pixels wide."""

    thickness: np.ndarray
    """Of the tissue along the light, in grid cells."""
    absorbance: np.ndarray
    outline: np.ndarray
    """Positive inside the organoid."""
    radius: float
    pitch: float
    lumen: np.ndarray | None = None
    """The length of the light's path through its cavity."""
    buds: int | None = 0
    """Those that stand apart. A tube's arms are neither buds nor not, so it has None."""


class Body:
    """A union of balls on a gently warped grid. Lengths are in grid cells."""

    def __init__(self, rng: Generator, radius: float, reach: float, irregularity: float) -> None:
        self.rng, self.radius = rng, radius
        self.side = 2 * math.ceil(radius * reach * (1.05 + 3.5 * irregularity) + 2)
        steps = np.arange(self.side, dtype=np.float32) - self.side / 2 + rng.random(dtype="f4")
        x, y = np.meshgrid(steps, steps)
        cos, sin = heading(rng).tolist()
        squash = math.exp(min(abs(rng.normal(0, 1.6)), 3) * irregularity)
        self.x, self.y = (x * cos - y * sin) * squash, (x * sin + y * cos) / squash
        for axis in self.x, self.y:
            waves = self.mottle(radius * 0.45) + 0.2 * rng.random() * self.mottle(radius * 0.15)
            axis += irregularity * radius * 0.8 * (waves - waves.mean())
        self.outline = np.full_like(x, -radius)
        self.chord, self.lumen = np.zeros_like(x), np.zeros_like(x)
        self.buds: list[tuple[np.ndarray, float]] = []
        """The centre and radius of each one's tip."""
        self.is_tube = False

    def mottle(self, sigma: float, stretch: float = 1) -> np.ndarray:
        return mottle(self.rng, self.side, sigma, stretch)

    def distance(self, centre: np.ndarray) -> np.ndarray:
        return cv2.magnitude(self.x - float(centre[0]), self.y - float(centre[1]))

    def add_ball(
        self,
        centre: np.ndarray,
        radius: float,
        wall: np.ndarray | float = math.inf,
        over: float = 0,
    ) -> None:
        """With `over`, that share of it lies above the rest, so that its own rim shows."""
        distance = self.distance(centre)
        np.maximum(self.outline, radius - distance, out=self.outline)
        chord = _chord(radius, distance)
        self.chord = np.maximum(self.chord, chord) + over * np.minimum(self.chord, chord)
        np.maximum(self.lumen, _chord(np.maximum(radius - wall, 0), distance), out=self.lumen)

    def add_tube(self, radius: float, wall: float = math.inf) -> None:
        """A bent, uneven tube through the middle, which may branch."""
        rng, angle, self.is_tube = self.rng, self.rng.uniform(0, 2 * math.pi), True
        for start in (angle, angle + math.pi, angle + rng.uniform(1, 2))[: rng.integers(2, 4)]:
            place, bend, width = MIDDLE, rng.normal(0, 0.2), radius
            length = self.radius * rng.uniform(0.9, 1.6) - radius
            for step in range(math.ceil(2 * length / radius)):
                self.add_ball(place, width, wall)
                way = start + bend * step
                place = place + radius / 2 * np.array([math.cos(way), math.sin(way)])
                width = min(width * rng.uniform(0.85, 1.1), 1.15 * radius)

    def distinct_buds(self) -> int | None:
        """Buds that grow into one another, so that either tip holds the other's centre, are one."""
        apart: list[tuple[np.ndarray, float]] = []
        for tip, radius in sorted(self.buds, key=lambda bud: -bud[1]):
            if all(math.dist(tip, other) > size for other, size in apart):
                apart.append((tip, radius))
        return None if self.is_tube else len(apart)

    def cloud(self, radius: float, spread: float) -> np.ndarray:
        """A soft, ragged patch inside the body, from 0 to 1."""
        distance = self.distance(self.rng.normal(0, spread, 2)) / radius
        edge = 1 - distance + 0.25 * self.mottle(radius / 3)
        return np.clip(edge * self.rng.uniform(1, 4), 0, 1) * np.clip(self.outline / 3, 0, 1)


def organoid(
    rng: Generator, morphology: Morphology, radius: float, tissue: Tissue, rough: bool = False
) -> Specimen:
    """A `rough` one is quicker to draw, for when it will be far out of focus."""
    pitch = radius / (GRID_RADII[0] if rough else float(np.clip(radius, *GRID_RADII)))
    pitch = max(pitch, FINEST_PITCH)
    cell = min(tissue.cell, radius / 2.5) / pitch
    body, pigment = BUILDERS[morphology](rng, radius / pitch, cell, tissue)
    thickness = body.chord - body.lumen
    depth = thickness / body.radius
    cells = body.mottle(max(cell / 2.5, 0.7))
    if rng.random() < 0.5:  # Membranes, where the noise crosses zero.
        cells = 0.6 * cells + 1.3 * (0.8 - np.abs(body.mottle(max(cell / 1.5, 1))))
    patches = body.mottle(body.radius * rng.uniform(0.08, 0.35))
    uneven = np.exp(tissue.grain * (cells + rng.uniform(0.3, 1.3) * patches))
    opacity = tissue.opacity * log_uniform(rng, 0.6, 1.6)
    absorbance = (opacity * depth ** rng.uniform(0.5, 1) + pigment) * uneven
    bumps = cells + rng.random() * patches * 1.5
    thickness += tissue.roughness * cell * bumps * np.sqrt(np.minimum(depth, 1))
    buds = body.distinct_buds()
    return Specimen(thickness, absorbance, body.outline, radius, pitch, body.lumen, buds)


Built = tuple[Body, np.ndarray | float]
"""A body, and the absorbance of what it holds beside its own tissue."""
MIDDLE = np.zeros(2)


def _cystic(rng: Generator, radius: float, cell: float, tissue: Tissue) -> Built:
    body = Body(rng, radius, 1.15, tissue.irregularity * rng.uniform(0.3, 1.3))
    wall = max(min(tissue.wall * log_uniform(rng, 0.5, 2), 0.5) * radius, 0.9, 0.3 * cell)
    swelling = rng.uniform(0.1, 0.5) * body.mottle(radius * 0.4) + 0.08 * body.mottle(cell)
    body.add_ball(MIDDLE, radius, wall * np.exp(swelling))
    for _ in range(rng.poisson(2) if rng.random() < 0.15 else 0):
        body.add_ball(heading(rng) * radius * 0.95, min(cell * rng.uniform(1, 2), 0.17 * radius))
    pigment = np.zeros_like(body.chord)
    if rng.random() < 0.35:  # Dead cells, shed into the lumen.
        shed = body.cloud(radius * rng.uniform(0.15, 0.6), radius * 0.2)
        shed *= np.exp(0.5 * body.mottle(max(cell / 2.5, 0.7)))
        pigment += log_uniform(rng, 0.08, 0.9) * blurred(shed, log_uniform(rng, 0.5, 4))
    if rng.random() < 0.15:  # A dimple or a second lumen, which is no organoid of its own.
        size = radius * rng.uniform(0.2, 0.65)
        centre = heading(rng) * (radius - size) * rng.uniform(0, 0.9)
        ring = np.exp(-np.square((body.distance(centre) - size) / rng.uniform(0.8, 2.5)))
        pigment += rng.uniform(0.05, 0.35) * ring * np.clip(1 + body.mottle(size / 2), 0, 2)
    if rng.random() < 0.25:  # Folds.
        creases = np.exp(-np.square(body.mottle(radius * 0.35, 2) / 0.15))
        creases *= body.cloud(radius * 0.8, radius * 0.4)
        pigment += rng.uniform(0.05, 0.4) * blurred(creases, rng.uniform(0.6, 2.5))
    if rng.random() < 0.3:  # Single cells on the near and far walls.
        spots = np.clip(body.mottle(max(cell / 1.5, 1)) - 1.6, 0, 0.5) * (body.outline > 0)
        pigment += rng.uniform(0.1, 0.8) * blurred(spots, rng.uniform(0.5, 2))
    return body, pigment


def _dense(rng: Generator, radius: float, cell: float, tissue: Tissue) -> Built:
    flat = rng.random() < 0.25  # Spread out on the bottom of the well.
    body = Body(rng, radius, 1.4, min(tissue.irregularity * rng.uniform(0.6, 2) * (1 + flat), 0.2))
    wall = radius * rng.uniform(0.3, 0.7) if rng.random() < 0.3 else math.inf
    long = rng.random() < tissue.tubular
    if long:
        body.add_tube(radius * rng.uniform(0.45, 0.75))
    else:
        body.add_ball(MIDDLE, radius, wall * np.exp(0.2 * body.mottle(radius * 0.3)))
    if not long and rng.random() < 0.4:
        over = rng.uniform(0, 0.8)
        for _ in range(rng.integers(1, 8)):
            lobe = radius * rng.uniform(0.15, 0.6)
            body.add_ball(heading(rng) * (radius - lobe * rng.uniform(0.4, 1.2)), lobe, over=over)
    if rng.random() < 0.3:
        _fringe(body, cell, rng.uniform(0.1, 0.6))
    if flat:
        body.chord = np.tanh(body.chord / radius * 1.5) * radius * rng.uniform(0.15, 0.8)
        body.lumen *= 0
    core = body.cloud(radius * rng.uniform(0.3, 0.8), radius * 0.2)
    return body, core * log_uniform(rng, 0.1, 0.9) * (rng.random() < 0.3)


def _budded(rng: Generator, radius: float, cell: float, tissue: Tissue) -> Built:
    body = Body(rng, radius, 1.6, min(tissue.irregularity * 1.5, 0.12))
    trunk = radius * rng.uniform(0.5, 0.85)
    wall = math.inf if rng.random() < 0.4 else max(radius * log_uniform(rng, 0.06, 0.3), 1)
    if long := rng.random() < tissue.tubular:
        trunk *= 0.7
        body.add_tube(trunk, wall)
    body.add_ball(MIDDLE, trunk, wall)
    for _ in range(rng.integers(0, 3) if long else rng.integers(1, 8)):
        bud, direction = radius * rng.uniform(0.2, 0.45), heading(rng)
        tip = min(trunk + bud * rng.uniform(-0.3, 1.6), 1.55 * radius - bud)
        places = direction * np.arange(tip, 0.7 * trunk, -0.5 * bud)[:, None]
        for place in places:
            body.add_ball(place, bud, wall)
        body.buds += [(place, bud) for place in places[:1]]
    core = body.cloud(trunk * rng.uniform(0.7, 1.3), radius * 0.1)
    return body, core * log_uniform(rng, 0.15, 1.6) * (rng.random() < 0.75)


def _loose(rng: Generator, radius: float, cell: float, tissue: Tissue) -> Built:
    body = Body(rng, radius, 1.35, rng.uniform(0.05, 0.14))
    if rng.random() < tissue.tubular:
        body.add_tube(0.7 * radius)
    else:
        body.add_ball(MIDDLE, radius)
    cell = max(cell, radius / 12)
    count = int(rng.uniform(0.8, 2) * (body.side / cell) ** 2 / math.pi) + 1
    cells = np.zeros_like(body.chord)
    for row, column in rng.integers(body.side, size=(count, 2)).tolist():
        if body.outline[row, column] > cell * rng.uniform(-0.3, 1):
            _add_cell(cells, row, column, cell * rng.uniform(0.7, 1.2))
    core = blurred(body.chord * (body.outline > cell), cell) / radius
    covered = blurred(((cells > 0) | (body.outline > cell)).astype(np.float32), cell)
    body.outline, body.chord = (
        np.where(covered > 0.02, (covered - 0.42) * 3 * cell, -radius),
        cells * rng.uniform(1, 2) + 0.15 * radius * core,
    )
    return body, core**2 * log_uniform(rng, 0.04, 0.4)


def _spheroid(rng: Generator, radius: float, cell: float, tissue: Tissue) -> Built:
    body = Body(rng, radius, 1.4, tissue.irregularity * rng.uniform(0.5, 1.8))
    if rng.random() < 1.5 * tissue.tubular:
        body.add_tube(radius * rng.uniform(0.35, 0.7))
    else:
        body.add_ball(MIDDLE, radius)
    for _ in range(rng.integers(1, 4) if rng.random() < 0.35 else 0):
        lobe = radius * rng.uniform(0.3, 0.7)
        body.add_ball(heading(rng) * (radius * rng.uniform(1.05, 1.35) - lobe), lobe)
    dark = (body.chord / body.chord.max()) ** rng.uniform(0.6, 2.5) * rng.uniform(0.6, 2.6)
    dark *= np.exp(rng.uniform(0, 0.35) * body.mottle(radius * 0.25))
    if rng.random() < 0.75:
        _fringe(body, min(cell, radius / 7), rng.uniform(0.3, 2.5))
    return body, dark


def _fringe(body: Body, cell: float, share: float) -> None:
    """Round cells that stand out from the surface."""
    rim = np.argwhere(np.abs(body.outline - 0.4 * cell) < 0.6 * cell * max(share, 1))
    cells = np.zeros_like(body.chord)
    for row, column in body.rng.permutation(rim)[
        : int(share * max(share, 1) * math.pi * body.radius / cell)
    ]:
        _add_cell(cells, int(row), int(column), cell * body.rng.uniform(0.6, 1.2))
    body.chord += cells
    covered = blurred(((cells > 0) | (body.outline > 0)).astype(np.float32), max(0.7 * cell, 1))
    np.maximum(body.outline, 2 * cell * (covered - 0.45), out=body.outline, where=covered > 0.05)


def _add_cell(chords: np.ndarray, row: int, column: int, radius: float) -> None:
    reach = math.ceil(radius)
    if reach <= min(row, column) and max(row, column) < len(chords) - reach:
        steps = np.arange(-reach, reach + 1, dtype=np.float32)
        window = chords[row - reach : row + reach + 1, column - reach : column + reach + 1]
        window += _chord(radius, np.hypot(steps, steps[:, None]))


def _chord(radius: np.ndarray | float, distance: np.ndarray) -> np.ndarray:
    """The length of a ray's path through a ball, at a distance from its centre."""
    return 2 * np.sqrt(np.maximum(np.square(radius, dtype=np.float32) - distance**2, 0))


BUILDERS = {
    "cystic": _cystic,
    "dense": _dense,
    "budded": _budded,
    "loose": _loose,
    "spheroid": _spheroid,
}

"""One well, photographed again and again as its organoids grow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.data.tracks import TrackPoint
from orgatk.simulation import camera, clutter
from orgatk.simulation.chance import heading, log_uniform, one_of
from orgatk.simulation.layout import Layout
from orgatk.simulation.scene import Scene
from orgatk.simulation.specimens import Specimen, organoid
from orgatk.simulation.well import Well

MOST_GROWTH = 3
"""How many times its first width an organoid reaches before it stops growing."""
WANDER = 0.7
"""The spread of an organoid's own step through the gel, in pixels a frame."""
SHIFTS_ASTRAY = 1.5
"""The plate stays within this many shifts of where it first lay."""
USUAL_WHITE = 200


@dataclass(frozen=True)
class TimeLapse:
    frames: int
    shift: float = 10
    """How far the plate moves between frames, in pixels."""
    turn: float = 1
    """The most that it lies askew, in degrees."""
    growth: float = 0.1
    """What the fastest organoid's width gains in a frame. The slowest gains a third as much."""
    vigour: float = 1
    """The share of the usual gain in area that a drug leaves."""

    def widths(self, rate: float) -> np.ndarray:
        """In each frame, beside the first. A drug scales the gain in area, so an EC50 is exact."""
        untreated = np.exp(np.minimum(np.arange(self.frames) * np.log1p(rate), np.log(MOST_GROWTH)))
        return np.sqrt(1 + self.vigour * (untreated**2 - 1))


@dataclass(frozen=True)
class Grower:
    specimen: Specimen
    centres: np.ndarray
    """(frames, 2), on the plate."""
    radii: np.ndarray
    defocus: float
    """As a share of its radius."""
    strength: float
    seed: int


def draw_series(
    scene: Scene, lapse: TimeLapse, rng: Generator, first_track: int = 1
) -> Iterator[tuple[np.ndarray, list[Instance]]]:
    """Each frame's uint8 pixels, and its organoids with their tracks."""
    size = scene.size
    margin = math.ceil(SHIFTS_ASTRAY * lapse.shift + size * math.radians(lapse.turn))
    wide = size + 2 * margin
    plate = replace(scene, size=wide, objects=scene.objects * (wide / size) ** 2)
    growers, litter = _sow(plate, lapse, rng), _litter(plate, rng)
    gel, lamp, exposure = 0.3 * clutter.gel(rng, wide), clutter.lamp(rng, size), rng.integers(2**32)
    for frame, pose in enumerate(_poses(lapse, size, wide, rng)):
        shading, truth = cv2.warpAffine(litter, pose, (size, size)), []
        for track, grower in enumerate(growers, first_track):
            mask = _draw(grower, frame, pose, scene, shading)
            shown = mask.cut_to(size, size)
            if shown.area > scene.annotator.least_shown * mask.area:
                truth.append(Instance(shown, track=TrackPoint(track)))
        ground = cv2.warpAffine(gel, pose, (size, size)) + lamp
        # The camera keeps its settings from frame to frame, but not its noise.
        settings = np.random.default_rng(exposure)
        clean = camera.photograph(shading, ground, replace(scene, noise=0), settings).astype("f4")
        noise = scene.noise * np.sqrt(USUAL_WHITE * clean) * rng.standard_normal(clean.shape, "f4")
        yield (clean + noise).round().clip(0, 255).astype(np.uint8), truth


def _sow(plate: Scene, lapse: TimeLapse, rng: Generator) -> list[Grower]:
    """The scene's sizes are those of untreated organoids halfway through.

    Each gets the room that it would need untreated, so that a drug changes nothing but growth.
    """
    layout, growers = Layout(plate, None), []
    for _ in range(max(rng.poisson(plate.objects), 1) if plate.objects else 0):
        morphology, rate = one_of(rng, plate.morphologies), rng.uniform(1 / 3, 1) * lapse.growth
        untreated = replace(lapse, vigour=1).widths(rate)
        halfway = np.clip(plate.radius * rng.lognormal(0, plate.radius_spread), *plate.radii)
        first = max(halfway / math.sqrt(untreated[-1]), plate.radii[0])
        clear = morphology == "cystic" and plate.microscope.optics != "fluorescence"
        if (centre := layout.place(first * untreated[-1], clear, rng)) is None:
            continue
        radii = first * lapse.widths(rate)
        growers.append(
            Grower(
                organoid(rng, morphology, float(radii.max()), plate.tissue),
                centre + rng.normal(0, WANDER, (lapse.frames, 2)).cumsum(0),
                radii,
                defocus=rng.uniform(-0.05, 0.05),
                strength=log_uniform(rng, 0.6, 1.2),
                seed=int(rng.integers(2**32)),
            )
        )
    return growers


def _litter(plate: Scene, rng: Generator) -> np.ndarray:
    """The shading of all that moves with the plate and does not grow."""
    well, fields = Well(plate, rng), (plate.size / 256) ** 2
    for _ in range(rng.poisson(plate.ghosts * fields)):
        well.add_ghost()
    well.add_specks(rng.poisson(plate.specks * fields))
    if plate.messy:
        well.add_mess(fields)
    return well.shading


def _poses(lapse: TimeLapse, size: int, wide: int, rng: Generator) -> Iterator[np.ndarray]:
    """The (2, 3) matrix that takes the plate to each frame."""
    place = np.zeros(2)
    for _ in range(lapse.frames):
        angle = rng.uniform(-lapse.turn, lapse.turn)
        pose: np.ndarray = cv2.getRotationMatrix2D((wide / 2, wide / 2), angle, 1)
        pose[:, 2] += place - (wide - size) / 2
        yield pose
        step = lapse.shift * heading(rng)
        while np.hypot(*(place + step)) > SHIFTS_ASTRAY * lapse.shift:
            step = lapse.shift * heading(rng)
        place += step


def _draw(grower: Grower, frame: int, pose: np.ndarray, scene: Scene, shading: np.ndarray) -> Mask:
    """Adds it to the shading, and gives its whole mask, also beyond the border."""
    radius, grown = float(grower.radii[frame]), grower.specimen
    specimen = replace(grown, radius=radius, pitch=grown.pitch * radius / grown.radius)
    rng = np.random.default_rng(grower.seed)
    patch, shape = scene.microscope.view(specimen, grower.defocus * min(radius, 30), rng)
    centre, middle = pose @ (*grower.centres[frame], 1), np.full(2, len(patch) / 2)
    turn = np.column_stack([pose[:, :2], middle - pose[:, :2] @ middle])
    outline: np.ndarray = shape.within(0, 0, *patch.shape).astype(np.float32)
    patch, outline = (cv2.warpAffine(each, turn, patch.shape) for each in (patch, outline))
    left, top = np.round(centre - middle).astype(int).tolist()
    window = shading[
        max(top, 0) : max(top + len(patch), 0), max(left, 0) : max(left + len(patch), 0)
    ]
    part = patch[max(-top, 0) :, max(-left, 0) :][: window.shape[0], : window.shape[1]]
    window += grower.strength * part
    return Mask.trimmed(outline > 0.5, left, top)

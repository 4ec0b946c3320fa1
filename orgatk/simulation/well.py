"""One field of view: organoids placed among clutter, and the truth about them."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from orgatk.choices import Morphology
from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.geometry.warp import pixel_box
from orgatk.simulation import camera, clutter
from orgatk.simulation.anatomy import Anatomy
from orgatk.simulation.chance import blurred, heading, log_uniform, mottle, one_of
from orgatk.simulation.layout import Layout
from orgatk.simulation.scene import Scene
from orgatk.simulation.specimens import Specimen, organoid

OUTLINED_BLUR: dict[Morphology, float] = {
    "cystic": 0.38,
    "dense": 0.2,
    "budded": 0.28,
    "loose": 0.2,
    "spheroid": 0.25,
}
"""The most defocus, over its radius, at which people outline an organoid."""
GHOST_BLUR = 1.3
"""Those that nobody would outline are at least this much further out of focus."""
DOT_RADIUS = 7
"""A scene with a smaller median shows a whole well at low power."""
YOUNG_RADIUS = 10
SPECK_SHAPES = 8


def draw_field(scene: Scene, rng: Generator) -> tuple[np.ndarray, list[Instance]]:
    """uint8 pixels, and the whole mask of each organoid that is sharp enough to outline."""
    well = sown_well(scene, rng)
    return well.photograph(), well.truth()


def sown_well(scene: Scene, rng: Generator) -> "Well":
    well, fields = Well(scene, rng), (scene.size / 256) ** 2
    for _ in range(max(rng.poisson(scene.objects), 1) if scene.objects else 0):
        well.add_organoid()
    for _ in range(rng.poisson(scene.ghosts * fields)):
        well.add_ghost()
    well.add_specks(rng.poisson(scene.specks * fields))
    if scene.messy:
        well.add_mess(fields)
    return well


class Well:
    def __init__(self, scene: Scene, rng: Generator) -> None:
        self.scene, self.rng = scene, rng
        self.shading = np.zeros((scene.size, scene.size), np.float32)
        walled = scene.messy and rng.random() < 0.35
        self.beyond_wall = clutter.well_shape(rng, scene.size) if walled else None
        self.layout = Layout(scene, self.beyond_wall)
        self.contrasts: dict[Mask, float] = {}
        self.anatomies: dict[Mask, Anatomy] = {}

    def add_organoid(self) -> None:
        scene, rng = self.scene, self.rng
        radius, morphology = self._radius(), one_of(rng, scene.morphologies)
        if morphology != "cystic":
            radius = max(radius, 1.1 * self._largest_speck)
        elif scene.messy and rng.random() < 0.15:  # A young one, as small as the debris.
            radius = max(rng.uniform(4.2, 8), 3.5 * scene.microscope.resolution)
        clear = morphology == "cystic" and not self._glows
        if (centre := self.layout.place(radius, clear, rng)) is None:
            return
        self._draw_organoid(morphology, radius, centre)

    def _draw_organoid(self, morphology: Morphology, radius: float, centre: np.ndarray) -> None:
        scene, rng = self.scene, self.rng
        blur = 1 if rng.random() < scene.blurred_share and not self._glows else 0.25
        defocus = rng.uniform(-blur, blur) * self._most_defocus(morphology, radius)
        tissue = scene.tissue
        if radius < YOUNG_RADIUS and scene.radius > DOT_RADIUS and not self._glows:
            # Its roundness is all that tells it from debris.
            morphology = "cystic" if morphology == "cystic" else "dense"
            tissue = replace(tissue, irregularity=min(tissue.irregularity, 0.035), tubular=0)
        specimen = organoid(rng, morphology, radius, tissue)
        patch, shape = scene.microscope.view(specimen, defocus, rng)
        faint = scene.messy and rng.random() < 0.1
        patch *= log_uniform(rng, 0.12, 0.5) if faint else log_uniform(rng, 0.6, 1.2)
        left, top = np.round(centre - len(patch) / 2).astype(int).tolist()
        if rng.random() < 0.3:  # It scatters the light from those behind it.
            cover = blurred(shape.within(0, 0, *patch.shape).astype(np.float32), 1.5)
            window, part = self._overlap(cover, left, top)
            window *= 1 - rng.uniform(0.1, 0.6) * part
        self._add(patch, centre)
        mask = Mask(shape.pixels, shape.x + left, shape.y + top).cut_to(scene.size, scene.size)
        if mask.area > scene.annotator.least_shown * shape.area:
            self.contrasts[mask] = _contrast(patch, radius)
            self.anatomies[mask] = Anatomy.of(morphology, specimen, patch)
        sheds = 0.6 if morphology in ("loose", "spheroid") else 0.06
        if scene.messy and radius > 14 and rng.random() < sheds:
            self._add_shed_cells(centre, radius)

    def add_ghost(self) -> None:
        scene, rng = self.scene, self.rng
        radius, morphology = min(self._radius() * 0.8, 60), one_of(rng, scene.morphologies)
        specimen = organoid(rng, morphology, radius, scene.tissue, rough=True)
        least = max(GHOST_BLUR * self._most_defocus(morphology, radius), 2.5)
        strength = rng.uniform(0.02, 0.15) if self._glows else log_uniform(rng, 0.3, 1.1)
        self._scatter(specimen, least * log_uniform(rng, 1 if scene.messy else 1.8, 3), strength)

    def truth(self) -> list[Instance]:
        """The organoids that a person would outline."""
        bold = np.percentile(list(self.contrasts.values()) or [0], 75)
        least = max(self.scene.annotator.faintest * bold * (not self._glows), 2 * self.scene.noise)
        return [Instance(mask) for mask, contrast in self.contrasts.items() if contrast > least]

    def add_specks(self, count: int) -> None:
        scene, rng = self.scene, self.rng
        specks = [self._speck() for _ in range(min(count, SPECK_SHAPES))]
        crowding = mottle(rng, scene.size, scene.size / 10) * rng.uniform(0, 2) * scene.messy
        places = rng.integers(scene.size, size=(4 * count, 2))
        likeliest = np.argsort(crowding[places[:, 1], places[:, 0]] + rng.gumbel(size=len(places)))
        for centre in places[likeliest[3 * count :]]:
            self._add_one_of(specks, centre)

    def add_mess(self, fields: float) -> None:
        """None of it takes up a dye."""
        rng = self.rng
        if self._glows:
            return
        for _ in range(rng.poisson(0.1 * fields)):
            fibre = clutter.fibre(rng, log_uniform(rng, 40, 400))
            self._scatter(fibre, log_uniform(rng, 0.5, 12))
        for _ in range(rng.poisson(0.4 * fields)):
            self._scatter(clutter.debris(rng, log_uniform(rng, 3, 12)), log_uniform(rng, 0.5, 8))
        for _ in range(rng.poisson(0.02 * fields)):
            self._scatter(clutter.bubble(rng, log_uniform(rng, 14, 90)), log_uniform(rng, 0.5, 4))

    def photograph(self) -> np.ndarray:
        scene, rng = self.scene, self.rng
        ground = clutter.gel(rng, scene.size) * (1 if scene.messy else 0.3)
        ground += clutter.lamp(rng, scene.size)
        if self.beyond_wall is not None and not self._glows:
            ground += clutter.well_wall(rng, self.beyond_wall)
        return camera.photograph(self.shading, ground, scene, rng)

    @property
    def _glows(self) -> bool:
        return self.scene.microscope.optics == "fluorescence"

    @property
    def _largest_speck(self) -> float:
        """Among cysts, a small clump with no lumen is taken for debris."""
        least, shares = self.scene.radii[0], self.scene.morphologies
        cystic = shares.get("cystic", 0) >= max(shares.values())
        if not self.scene.messy:
            return max(0.45 * least, 2)
        if cystic and self.scene.radius > DOT_RADIUS and not self._glows:
            return min(max(1.3 * least, 8), 12)
        return max(0.65 * least, 2)

    def _most_defocus(self, morphology: Morphology, radius: float) -> float:
        """Coherent light distorts an object out of focus, where other light only softens it."""
        tolerance = 1 / (0.9 + 1.5 * self.scene.microscope.coherence)
        blur = OUTLINED_BLUR[morphology] * tolerance * self.scene.annotator.patience
        return blur * min(radius, 20 * tolerance + radius / 3)

    def _radius(self) -> float:
        least, most = self.scene.radii
        radius = self.scene.radius * self.rng.lognormal(0, self.scene.radius_spread)
        return min(radius, most) if radius > least else least * self.rng.uniform(1, 1.4)

    def _speck(self) -> np.ndarray:
        scene, rng = self.scene, self.rng
        radius = max(self._largest_speck * log_uniform(rng, 0.17, 0.5 if self._glows else 1), 1.2)
        if radius < 3.5 and rng.random() < 0.5:
            specimen = clutter.single_cell(rng, radius)
        elif rng.random() < 0.7:
            specimen = clutter.dead_clump(rng, radius)
        else:
            specimen = clutter.debris(rng, radius)
        return scene.microscope.view(specimen, rng.normal(0, 1 + radius / 5), rng)[0]

    def _add_shed_cells(self, centre: np.ndarray, radius: float) -> None:
        rng, side = self.rng, heading(self.rng)
        cell = clutter.single_cell(rng, min(self.scene.tissue.cell, radius / 7))
        specks = [self.scene.microscope.view(cell, rng.normal(0, 2), rng)[0] for _ in range(3)]
        for _ in range(int(log_uniform(rng, 3, 5 + radius))):
            way = side + 0.8 * rng.standard_normal(2)
            distance = radius * rng.uniform(1.05, 1.4)
            self._add_one_of(specks, centre + way / np.hypot(*way) * distance)

    def _scatter(self, specimen: Specimen, blur: float, strength: float = 1) -> None:
        patch, _ = self.scene.microscope.view(specimen, blur * self.rng.choice([-1, 1]), self.rng)
        self._add(strength * patch, self.rng.uniform(0, self.scene.size, 2))

    def _add_one_of(self, patches: list[np.ndarray], centre: np.ndarray) -> None:
        patch = np.rot90(patches[self.rng.integers(len(patches))], int(self.rng.integers(4)))
        self._add(patch * self.rng.uniform(0.4, 1.3), centre)

    def _add(self, patch: np.ndarray, centre: np.ndarray) -> None:
        window, part = self._overlap(patch, *np.round(centre - len(patch) / 2).astype(int).tolist())
        window += part

    def _overlap(self, patch: np.ndarray, x: int, y: int) -> tuple[np.ndarray, np.ndarray]:
        """The parts of the field and of a patch at (x, y) that lie on one another."""
        box = np.array([x, y, x + len(patch), y + len(patch)])
        left, top, right, bottom = pixel_box(box, *self.shading.shape)
        part = patch[max(top - y, 0) :, max(left - x, 0) :][: bottom - top, : right - left]
        return self.shading[top:bottom, left:right], part


def _contrast(patch: np.ndarray, radius: float) -> float:
    """That of its boldest detail. A large object needs less of it to be seen."""
    detail = patch - cv2.blur(patch, (int(radius) | 3,) * 2)
    return float(np.abs(detail).max()) * max(radius / 25, 1) ** 0.7

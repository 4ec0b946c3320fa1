"""A lab's culture and microscope: all that stays the same from well to well."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
from numpy.random import Generator

from orgatk.choices import Morphology, Optics
from orgatk.simulation.chance import heading, log_uniform, one_of
from orgatk.simulation.microscope import Microscope
from orgatk.simulation.specimens import Tissue

USUAL_OPTICS: dict[Optics, float] = {
    "brightfield": 0.5,
    "oblique": 0.25,
    "phase": 0.14,
    "fluorescence": 0.11,
}
USUAL_MORPHOLOGIES: dict[Morphology, float] = {
    "cystic": 0.44,
    "dense": 0.28,
    "budded": 0.12,
    "loose": 0.08,
    "spheroid": 0.08,
}
MOST_OBJECTS_PER_PIXEL = 1 / 2200
SMALLEST_RADIUS = 3


@dataclass(frozen=True)
class Annotator:
    """Labs differ on what is worth outlining. A model that learns from all scores it in between."""

    faintest: float = 0.1
    """The least contrast, as a share of that of the bolder organoids."""
    patience: float = 1.0
    """With blur, beside the usual."""
    least_shown: float = 0.4
    """Of an organoid at the border."""


@dataclass(frozen=True)
class Scene:
    size: int = 256
    objects: float = 9
    """The mean number, where there is room for them."""
    overlap: float = 0.35
    """The chance that an object is placed across another."""
    color: bool = False
    morphologies: Mapping[Morphology, float] = field(
        default_factory=lambda: {"cystic": 0.75, "dense": 0.25}
    )
    radius: float = 19
    """The median, in pixels."""
    radius_spread: float = 0.4
    """That of its logarithm."""
    radii: tuple[float, float] = 7, 50
    blurred_share: float = 0.15
    """Of the outlined objects, those that are plainly out of focus."""
    ghosts: float = 1.5
    """The mean number too far out of focus to be outlined, for each 256 x 256 px."""
    specks: float = 10
    """That of single cells and debris."""
    messy: bool = False
    """With fibres, bubbles, well walls, captions, JPEG, and cases that people would differ on."""
    noise: float = 0.012
    tissue: Tissue = field(default_factory=Tissue)
    microscope: Microscope = field(default_factory=Microscope)
    annotator: Annotator = field(default_factory=Annotator)


@dataclass(frozen=True)
class Request:
    """What a user has asked for. The rest is as usual or, if `varied`, left to chance."""

    size: int
    objects: float | None = None
    overlap: float | None = None
    diameter: float | None = None
    morphology: Morphology | None = None
    optics: Optics | None = None
    messy: bool = False
    varied: bool = False
    color: bool = False

    def scene(self, rng: Generator) -> Scene:
        if self.varied:
            scene = any_scene(rng, self.size, self.morphology, self.optics)
        else:
            tilt = (0.5, 0.3) if self.optics == "oblique" else (0, 0)
            microscope = Microscope(self.optics or "brightfield", tilt=tilt)
            usual = Scene.objects * (self.size / Scene.size) ** 2
            scene = Scene(self.size, usual, messy=self.messy, microscope=microscope)
            if self.morphology:
                scene = replace(scene, morphologies={self.morphology: 1})
        zoom = self.diameter / 2 / scene.radius if self.diameter else 1
        return replace(
            scene,
            objects=scene.objects / zoom**2 if self.objects is None else self.objects,
            overlap=scene.overlap if self.overlap is None else self.overlap,
            radius=scene.radius * zoom,
            radii=(max(scene.radii[0] * zoom, SMALLEST_RADIUS), scene.radii[1] * zoom),
            ghosts=scene.ghosts / max(zoom, 1) ** 2,
            color=self.color,
        )


def any_scene(
    rng: Generator, size: int, morphology: Morphology | None = None, optics: Optics | None = None
) -> Scene:
    """Any lab's, from an empty well to a crowded one. The built-in model learns from these."""
    microscope = _any_microscope(rng, optics or one_of(rng, USUAL_OPTICS))
    main = morphology or one_of(rng, USUAL_MORPHOLOGIES)
    if not morphology and microscope.optics == "fluorescence" and rng.random() < 0.5:
        main = "budded"
    mixed = 0 if morphology else log_uniform(rng, 0.02, 1)
    shares = {m: (m == main) + mixed * USUAL_MORPHOLOGIES[m] for m in get_args(Morphology)}

    radius, spread = log_uniform(rng, 9, 52), rng.uniform(0.25, 0.75)
    if rng.random() < (0.3 if main == "spheroid" else 0.05):
        radius = log_uniform(rng, 50, 170)
    least = float(np.clip(radius * rng.uniform(0.2, 0.45), SMALLEST_RADIUS, 12))
    least = max(least, 3.5 * microscope.resolution)
    cover = log_uniform(rng, 0.08, 2.2) if main == "cystic" else log_uniform(rng, 0.04, 0.45)
    objects = cover * size**2 / (math.pi * radius**2 * math.exp(2 * spread**2))
    objects = float(np.clip(objects, 2, MOST_OBJECTS_PER_PIXEL * size**2)) * (rng.random() > 0.07)
    scene = Scene(
        size=size,
        objects=objects,
        overlap=rng.uniform(0, 0.6 if main == "cystic" else 0.35),
        morphologies=shares,
        radius=radius,
        radius_spread=spread,
        radii=(least, max(130, 1.5 * radius)),
        blurred_share=rng.uniform(0, 0.6),
        ghosts=log_uniform(rng, 0.3, 7),
        specks=log_uniform(rng, 1.5, 60),
        messy=True,
        noise=log_uniform(rng, 0.003, 0.025),
        tissue=_any_tissue(rng, radius, main),
        microscope=microscope,
        annotator=_any_annotator(rng, microscope),
    )
    return (
        _of_a_whole_well(rng, scene)
        if objects and not morphology and rng.random() < 0.035
        else scene
    )


def _of_a_whole_well(rng: Generator, scene: Scene) -> Scene:
    """At low power, organoids are hundreds of dots, and debris is too small to see."""
    radius = rng.uniform(3.2, 5.5)
    return replace(
        scene,
        objects=scene.size**2 / log_uniform(rng, 300, 1300),
        overlap=rng.uniform(0, 0.2),
        morphologies={
            "cystic": 3 * rng.random() ** 4,
            "dense": 0.5,
            "budded": 0.3,
            "spheroid": 0.3,
        },
        radius=radius,
        radius_spread=0.25,
        radii=(SMALLEST_RADIUS, 2 * radius),
        ghosts=0.2,
        annotator=Annotator(faintest=0.1),
        specks=3,
        tissue=replace(
            scene.tissue,
            opacity=log_uniform(rng, 0.25, 1.5),
            wall=0.3,
            irregularity=rng.uniform(0.04, 0.12),
        ),
        microscope=replace(scene.microscope, resolution=rng.uniform(0.3, 0.6), coherence=0.08),
    )


def _any_microscope(rng: Generator, optics: Optics) -> Microscope:
    x, y = heading(rng) * (rng.uniform(0.2, 1.1) if optics == "oblique" else rng.uniform(0, 0.12))
    return Microscope(
        optics,
        resolution=log_uniform(rng, 0.45, 1.5) * (1.7 if rng.random() < 0.08 else 1),
        aperture=log_uniform(rng, 0.8, 5.5),
        refraction=log_uniform(rng, 0.3, 1.7),
        coherence=log_uniform(rng, 0.02, 0.15) if rng.random() < 0.55 else rng.uniform(0.15, 0.7),
        tilt=(float(x), float(y)),
        halo=log_uniform(rng, 1.2, 7),
        section=rng.random(),
    )


def _any_annotator(rng: Generator, microscope: Microscope) -> Annotator:
    if microscope.coherence < 0.15 and rng.random() < 0.4:
        return Annotator(0.05, rng.uniform(1.2, 2), rng.uniform(0.15, 0.4))
    return Annotator(rng.uniform(0.15, 0.4), rng.uniform(0.8, 1.15), rng.uniform(0.3, 0.55))


def _any_tissue(rng: Generator, radius: float, main: Morphology) -> Tissue:
    return Tissue(
        cell=float(np.clip(radius * log_uniform(rng, 0.04, 0.3), 1.5, 8)),
        opacity=log_uniform(rng, 0.04, 1 if main == "budded" else 0.6),
        grain=log_uniform(rng, 0.04, 0.3),
        roughness=log_uniform(rng, 0.03, 0.4) if main == "cystic" else log_uniform(rng, 0.1, 0.9),
        wall=log_uniform(rng, 0.03, 0.25),
        irregularity=log_uniform(rng, 0.02, 0.07 if main == "cystic" else 0.11),
        tubular=rng.uniform(0, 0.6) if main == "budded" else log_uniform(rng, 0.02, 0.4),
    )

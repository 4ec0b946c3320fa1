"""Brightfield organoids drawn from simple optics, with exact, overlapping truth.

Each organoid is a shell of cells around a lumen. It absorbs by the thickness of shell that the
light crosses, and its curved edge bends light away, which makes the dark rim and a bright halo.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from orgatk.data.compositor import lay_over
from orgatk.data.mask import Mask
from orgatk.data.overlap import areas_of, shared_areas
from orgatk.data.warp import translation, warp_mask

MEDIAN_RADIUS = 19
RADII = 7, 50
MAX_HIDDEN = 0.65
"""Of either of two objects, beyond which not even a person could tell them apart."""


@dataclass(frozen=True)
class Scene:
    size: int = 256
    objects: float = 9
    """The mean number in focus."""
    overlap: float = 0.35
    """The chance that an object is placed across another."""
    color: bool = False


def draw_field(scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, list[Mask]]:
    """uint8 pixels, and the whole mask of each organoid that is in focus."""
    size = scene.size
    shading = np.zeros((size, size, 1), np.float32)
    masks: list[Mask] = []
    for _ in range(max(rng.poisson(scene.objects), 1) if scene.objects else 0):
        patch, shape = _organoid(rng, blur=rng.uniform(0.5, 1.6))
        for _attempt in range(10):
            corner = _place(shape, masks, scene, rng)
            mask = warp_mask(shape, translation(*corner), size, size)
            if mask.area >= 0.4 * shape.area and _can_be_told_apart(mask, masks):
                lay_over(shading, patch, translation(*corner))
                masks.append(mask)
                break

    fields = (size / 256) ** 2
    ghosts = [
        0.5 * _organoid(rng, blur=rng.uniform(5, 9))[0] for _ in range(rng.poisson(1.5 * fields))
    ]
    for patch in ghosts + [_debris(rng) for _ in range(rng.poisson(10 * fields))]:
        lay_over(shading, patch, translation(*(rng.uniform(0, size, 2) - len(patch) / 2)))
    return _expose(shading, scene.color, rng), masks


def _organoid(rng: np.random.Generator, blur: float) -> tuple[np.ndarray, Mask]:
    radius = float(np.clip(MEDIAN_RADIUS * rng.lognormal(0, 0.4), *RADII))
    reach = int(1.3 * radius + 3 * blur + 4)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1] - rng.random((2, 1, 1))
    angle = np.arctan2(y, x)
    lobes = sum(
        rng.normal(0, 0.25 / k**2.2) * np.cos(k * angle + rng.uniform(0, 7)) for k in range(2, 7)
    )
    out = np.hypot(x, y) / (radius * (1 + np.clip(lobes, -0.25, 0.25)))

    cystic = rng.random() < 0.75
    lumen = 1 - rng.uniform(2, 5) / radius if cystic else rng.uniform(0, 0.45)
    ball, hollow = (np.sqrt(np.clip(r**2 - out**2, 0, None)) for r in (1, lumen))
    cells = 1 + rng.uniform(0.15, 0.35) * _smooth_noise(len(x), rng.uniform(1, 2), rng)
    density = rng.uniform(0.4, 0.9) if cystic else rng.uniform(0.3, 0.7)
    absorbed = (ball - hollow) * cells * density
    depth = (1 - out) * radius
    side_lit = 1 + 0.3 * np.cos(angle + rng.uniform(0, 7))
    rim = rng.uniform(0.25, 0.7) * side_lit * np.exp(-(((depth - 1.2) / 1.3) ** 2))
    halo = 0.07 * np.exp(-(((depth + 2) / 1.8) ** 2)) + rng.uniform(0, 0.2) * hollow**2
    patch = cv2.GaussianBlur((halo - rim - absorbed).astype(np.float32), (0, 0), blur)
    return patch[..., None], Mask.trimmed(out <= 1)


def _place(shape: Mask, others: list[Mask], scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """Where the patch's corner goes, in whole pixels so that the mask stays exact."""
    centre = rng.uniform(0, scene.size, 2)
    if others and rng.random() < scene.overlap:
        host, angle = others[rng.integers(len(others))], rng.uniform(0, 2 * np.pi)
        distance = rng.uniform(0.45, 0.9) * (host.extent + shape.extent) / 2
        centre = host.centre + distance * np.array([np.cos(angle), np.sin(angle)])
    return np.round(centre - shape.centre)


def _can_be_told_apart(mask: Mask, others: list[Mask]) -> bool:
    shared = shared_areas([mask], others)[0]
    each = shared <= MAX_HIDDEN * np.minimum(areas_of(others), mask.area)
    return bool(each.all() and shared.sum() <= MAX_HIDDEN * mask.area)


def _debris(rng: np.random.Generator) -> np.ndarray:
    """A clump of a few dead cells."""
    patch = np.zeros((25, 25), np.float32)
    for x, y in rng.integers(10, 15, (rng.integers(1, 5), 2)).tolist():
        cv2.circle(patch, (x, y), int(rng.integers(1, 3)), -rng.uniform(0.2, 0.8), cv2.FILLED)
    return cv2.GaussianBlur(patch, (0, 0), rng.uniform(0.6, 2.2))[..., None]


def _expose(shading: np.ndarray, color: bool, rng: np.random.Generator) -> np.ndarray:
    size = len(shading)
    y, x = np.mgrid[:size, :size] / size - rng.uniform(0.1, 0.9, (2, 1, 1))
    vignette = rng.uniform(0.1, 0.7) * (x**2 + y**2)
    lamp = rng.uniform(110, 205) * np.exp(0.02 * _smooth_noise(size, 14, rng) - vignette)[..., None]
    if color:  # The medium is pink, and cells are brown.
        lamp = lamp * np.array([1, 0.88, 0.85]) ** rng.uniform(0.5, 1.5)
        shading = shading * np.array([0.8, 1, 1.25])
    light = lamp * np.exp(shading)
    light += rng.uniform(0.08, 0.2) * np.sqrt(light) * rng.standard_normal(light.shape)
    pixels = light.round().clip(0, 255).astype(np.uint8)
    return pixels if color else pixels[..., 0]


def _smooth_noise(size: int, sigma: float, rng: np.random.Generator) -> np.ndarray:
    noise = cv2.GaussianBlur(rng.standard_normal((size, size), np.float32), (0, 0), sigma)
    return (noise - noise.mean()) / noise.std()

"""How a microscope shows a specimen, in focus or out of it.

Tissue absorbs, and its slopes bend light out of the objective, which darkens rims. What is left
travels on as a wave to the plane of focus. That makes halos, and the bright spot behind a ball.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import scipy
from numpy.random import Generator

from orgatk.choices import Optics
from orgatk.data.mask import Mask
from orgatk.simulation.specimens import Specimen

PHASE_PER_CELL = 0.35
"""In radians for a grid cell of tissue. With more, the wave's steep parts would alias."""
DARKEST = 0.02


@dataclass(frozen=True)
class Microscope:
    optics: Optics = "brightfield"
    resolution: float = 0.8
    """The blur of a point in focus, as a Gaussian's sigma in pixels."""
    aperture: float = 3.0
    """The slope of tissue at which half of the refracted light misses the objective."""
    refraction: float = 0.7
    """The absorbance that the steepest slopes appear to have."""
    coherence: float = 0.12
    """How far tissue bends light, beside the width of the condenser's cone. It makes halos."""
    tilt: tuple[float, float] = (0.0, 0.0)
    """Of the lamp, as a share of the aperture. It gives relief."""
    halo: float = 4.0
    """The width of phase contrast's halo, in pixels."""
    section: float = 1.0
    """In fluorescence, from 0 for a confocal slice to 1 for the whole depth."""

    def view(self, specimen: Specimen, defocus: float, rng: Generator) -> tuple[np.ndarray, Mask]:
        """A square patch to add to the field, and the specimen's mask in it.

        `defocus` is the radius of a point's blur in pixels, with the sign of its side of focus.
        The patch is emitted light in fluorescence, and otherwise the log of transmitted light.
        """
        pitch, inner, defocus = float(specimen.pitch), len(specimen.thickness), float(defocus)
        spread = abs(defocus) * (1.2 + 3 * self.coherence) + 3 * self.resolution + 2
        spread += 2 * self.halo * (self.optics == "phase")
        side = scipy.fft.next_fast_len(inner + 2 * math.ceil(spread / pitch), real=True)
        padding = (side - inner) // 2, (side - inner + 1) // 2
        thickness, absorbance = (
            np.pad(specimen.thickness, padding),
            np.pad(specimen.absorbance, padding),
        )
        rows, columns = (scipy.fft.fftfreq(side, pitch).astype("f4") ** 2,) * 2
        frequencies = rows[:, None] + columns  # Squared, in cycles a pixel.

        if self.optics == "fluorescence":
            light = self._emitted(specimen, thickness, absorbance, rng)
        else:
            wave = self._leaving(specimen, thickness, absorbance, rng)
            # A thick specimen is never all in focus, so even the sharpest has a faint halo.
            distance = self.coherence * (defocus + rng.normal(0, 0.7 + 0.02 * specimen.radius))
            turn = 2 * math.pi**2 * distance * pitch / PHASE_PER_CELL * frequencies
            light = (
                np.abs(scipy.fft.ifft2(scipy.fft.fft2(wave) * self._pupil(turn, frequencies))) ** 2
            )

        kept = self._transfer(frequencies[:, : side // 2 + 1], abs(defocus))
        light = scipy.fft.irfft2(scipy.fft.rfft2(light) * kept, light.shape)
        size = (round(side * pitch),) * 2
        method = cv2.INTER_AREA if pitch < 1 else cv2.INTER_CUBIC
        light = cv2.resize(light, size, interpolation=method)
        outline = cv2.resize(np.pad(specimen.outline, padding, constant_values=-3 / pitch), size)
        if self.optics != "fluorescence":
            light = np.log(np.maximum(light, 0) + DARKEST) - math.log(1 + DARKEST)
        return light * _fading(size[0]), Mask.trimmed(
            outline * pitch > self._inset(specimen, defocus)
        )

    def _inset(self, specimen: Specimen, defocus: float) -> float:
        """How far inside the true edge people draw, in pixels.

        They follow the dark rim, which blur draws inwards, and phase contrast and glow outwards.
        """
        if self.optics == "phase":
            return -min(0.5 + 0.3 * self.halo, 0.08 * specimen.radius)
        if self.optics == "fluorescence":
            return -0.2
        blur = math.hypot(max(self.resolution - 0.7, 0), 0.55 * defocus)
        return min(0.65 * blur * max(1 - 2.5 * self.coherence, 0), 0.15 * specimen.radius)

    def _leaving(
        self, specimen: Specimen, thickness: np.ndarray, absorbance: np.ndarray, rng: Generator
    ) -> np.ndarray:
        """The wave just behind the specimen."""
        x, y = (cv2.Sobel(thickness, -1, *d, scale=1 / 8 / self.aperture) for d in ((1, 0), (0, 1)))
        slope = x * x + y * y
        lost = self.refraction * rng.uniform(0.6, 1.3) * slope / (1 + slope)
        relief = np.tanh(2 * (self.tilt[0] * x + self.tilt[1] * y) / np.sqrt(1 + slope))
        darkness = absorbance + lost * (1 + 0.5 * relief) + 0.7 * self.refraction * relief
        phase = PHASE_PER_CELL * thickness
        if self.optics == "phase":
            smooth = cv2.GaussianBlur(phase, (0, 0), 2)
            gain = min(specimen.pitch, rng.uniform(8, 40) * specimen.pitch / specimen.radius, 1)
            darkness, phase = (
                darkness / 5,
                gain * smooth + min(2 * specimen.pitch, 2) * (phase - smooth),
            )
        return np.exp(-darkness / 2) * _turned(phase)

    def _pupil(self, turn: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        pupil = _turned(-turn)
        if self.optics == "phase":
            # The phase ring dims and delays only the light that the specimen has hardly bent.
            direct = np.exp(-2 * (math.pi * self.halo) ** 2 * frequencies)
            pupil *= direct - 1j * (0.9 + self.refraction) * (1 - direct)
        return pupil

    def _transfer(self, frequencies: np.ndarray, defocus: float) -> np.ndarray:
        """How much of each frequency is kept. Each ray of the condenser's cone shifts the image."""
        disc = 2 * math.pi * max(defocus, 1e-3) * np.sqrt(frequencies) + 1e-6
        sigma = math.hypot(self.resolution, 0.2 * defocus)
        return 2 * scipy.special.j1(disc) / disc * np.exp(-2 * (math.pi * sigma) ** 2 * frequencies)

    def _emitted(
        self, specimen: Specimen, thickness: np.ndarray, absorbance: np.ndarray, rng: Generator
    ) -> np.ndarray:
        depth = np.maximum(thickness * specimen.pitch / specimen.radius, 0)
        dye = 0.5 * depth + 0.5 * absorbance / (absorbance.max() + 1e-6) * depth.max()
        return (dye / dye.max()) ** (1.8 - 1.3 * self.section) * rng.lognormal(0, 0.5)


def _turned(phase: np.ndarray) -> np.ndarray:
    """As exp(1j * phase), in a tenth of the time."""
    phase = phase.astype(np.float32, copy=False)
    return np.stack([np.cos(phase), np.sin(phase)], -1).view(np.complex64)[..., 0]


def _fading(side: int) -> np.ndarray:
    """Takes a patch to zero at its edge, so that it leaves no seam."""
    steps = np.arange(side, dtype=np.float32)
    ramp = np.minimum(np.minimum(steps, steps[::-1]) / (1 + side / 16), 1)
    return ramp[:, None] * ramp

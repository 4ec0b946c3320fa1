"""What a simulated organoid is truly like, to check measurements against."""

from typing import NamedTuple

import cv2
import numpy as np

from orgatk.choices import Morphology
from orgatk.simulation.specimens import Specimen


class Anatomy(NamedTuple):
    morphology: Morphology
    lumen_share: float
    """Of its area, the part that has a cavity behind it."""
    wall_darkness: float
    """The share of transmitted light that the rest takes away, with nothing else in the field."""
    buds: int | None

    @classmethod
    def of(cls, morphology: Morphology, specimen: Specimen, patch: np.ndarray) -> "Anatomy":
        """`patch` is the microscope's view of the specimen, which lies in its middle."""
        assert specimen.lumen is not None
        body = specimen.outline > 0
        wall = body & (specimen.lumen <= 0)
        side = round(len(wall) * specimen.pitch)
        weights = cv2.resize(wall.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
        start = (len(patch) - side) // 2
        light = np.exp(patch[start : start + side, start : start + side])
        darkness = 1 - np.average(light, weights=weights + 1e-9)
        return cls(morphology, float(1 - wall.sum() / body.sum()), float(darkness), specimen.buds)

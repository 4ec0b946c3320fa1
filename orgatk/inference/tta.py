"""Test-time augmentation: a model errs differently on each turn of an image, so several vote."""

from dataclasses import dataclass

import numpy as np

from orgatk.geometry.warp import scaling, translation


@dataclass(frozen=True)
class Transform:
    turns: int = 0
    mirrored: bool = False
    scale: float = 1.0

    def turned(self, shading: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The new shading, and `matrix` made to lead to it."""
        for transpose in [True] * self.turns + [False] * self.mirrored:
            if transpose:
                shading, matrix = shading.swapaxes(0, 1), matrix[[1, 0, 2]]
            shading, matrix = shading[::-1], translation(0, len(shading)) @ scaling(1, -1) @ matrix
        return shading, matrix


TRANSFORMS = (
    Transform(),
    Transform(2, scale=1.1),
    Transform(1, scale=0.9),
    Transform(3, scale=1.05),
    Transform(0, mirrored=True, scale=0.95),
    Transform(1, mirrored=True, scale=1.15),
    Transform(2, mirrored=True),
    Transform(3, mirrored=True),
)
IDENTITY = TRANSFORMS[:1]

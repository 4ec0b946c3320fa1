"""Where organoids lie: often across one another, but never so that nobody could tell them apart."""

import numpy as np
from numpy.random import Generator

from orgatk.simulation.chance import heading
from orgatk.simulation.scene import Scene

ATTEMPTS = 10
MOST_NEIGHBOURS = 4


class Layout:
    def __init__(self, scene: Scene, beyond_wall: np.ndarray | None) -> None:
        self.scene, self.beyond_wall = scene, beyond_wall
        self.placed = np.zeros((0, 4))
        """Each organoid's x, y, radius, and whether it is clear enough to see another through."""

    def place(self, radius: float, clear: bool, rng: Generator) -> np.ndarray | None:
        """The centre of a new organoid, if there is room for it."""
        size, messy = self.scene.size, self.scene.messy
        centres, radii, see_through = self.placed[:, :2], self.placed[:, 2], self.placed[:, 3] > 0
        larger, smaller = np.maximum(radii, radius), np.minimum(radii, radius)
        larger_is_clear = np.where(radii > radius, see_through, clear)
        may_nest = see_through & clear & messy & (smaller < 0.45 * larger)
        nearest = np.where(larger_is_clear, 0.55 * larger, larger + 0.55 * smaller)
        # In a tidy well, none is cut so far by the border that it is unclear whether it counts.
        leeway = 0.8 * radius if messy else -min(0.3 * radius, size / 4)
        for _ in range(ATTEMPTS):
            centre = rng.uniform(-leeway, size + leeway, 2)
            if len(radii) and rng.random() < self.scene.overlap:
                host = rng.integers(len(radii))
                reach = (radii[host] + radius) * rng.uniform(0.4, 1.05)
                centre = centres[host] + reach * heading(rng)
            if centre.min() < -leeway or centre.max() > size + leeway:
                continue
            distances = np.hypot(*(centres - centre).T)
            apart = (distances > nearest) | (may_nest & (rng.random() < 0.3))
            neighbours = np.count_nonzero(distances < 0.8 * (radii + radius))
            if apart.all() and neighbours <= MOST_NEIGHBOURS and self._is_in_well(centre, radius):
                self.placed = np.vstack([self.placed, (*centre, radius, clear)])
                return centre
        return None

    def _is_in_well(self, centre: np.ndarray, radius: float) -> bool:
        column, row = np.clip(centre, 0, self.scene.size - 1).astype(int)
        return self.beyond_wall is None or bool(self.beyond_wall[row, column] <= -radius / 2)

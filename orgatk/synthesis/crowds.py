"""Layouts that pseudo-labels lack: heaps of overlapping objects, with rare kinds made common."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.provenance import Provenance
from orgatk.errors import OrgatkError
from orgatk.geometry.warp import similarity, warp_mask
from orgatk.synthesis.appearance import class_of, class_thresholds, with_appearance

SIDE_IN_DIAMETERS = 8
LONGEST_SHARE = 0.6
"""Of a layout's side."""
HEAPS, HEAP_SIZES = (2, 4), (2, 4)
SCALE_JITTER = 0.25


def crowded_layouts(dataset: Dataset, count: int, seed: int = 0) -> Dataset:
    """`count` small layouts made of its outlines, whatever the size of its own images."""
    outlined = with_appearance(dataset.outlined_part())
    side = round(SIDE_IN_DIAMETERS * np.median([i.mask.diameter for i in outlined.objects]))
    donors = [
        instance
        for image in outlined.images
        for instance in image.objects
        if instance.mask.is_inside(image.height, image.width)
        and instance.mask.length < LONGEST_SHARE * side
    ]
    if not donors:
        raise OrgatkError(f"{dataset.name} has no outline that is clear of its image's border.")
    thresholds = class_thresholds(outlined.images)
    kinds = [
        (
            int(np.log2(donor.mask.diameter)),
            donor.appearance and class_of(donor.appearance, thresholds),
        )
        for donor in donors
    ]
    counts = Counter(kinds)
    chances = np.array([counts[kind] ** -0.5 for kind in kinds])
    chances, rng = chances / chances.sum(), np.random.default_rng(seed)

    def layout(number: int) -> Image:
        sizes = rng.integers(*HEAP_SIZES, size=rng.integers(*HEAPS, endpoint=True), endpoint=True)
        heaps = ([donors[n] for n in rng.choice(len(donors), size, p=chances)] for size in sizes)
        placed = (instance for heap in heaps for instance in _heaped(heap, side, rng))
        return Image(f"crowd-{number}.png", side, side, None, tuple(placed))

    images = tuple(map(layout, range(1, count + 1)))
    return Dataset(
        images, outlined.categories, outlined.name, provenance=Provenance(strategy="SRT")
    )


def overlapping_offset(radii: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From one object's centre to that of another that lies partly over it."""
    # Nearer than this, the two outlines could not be told apart.
    nearest = max(0.35 * radii.sum(), 0.9 * abs(radii[0] - radii[1]))
    distance, angle = rng.uniform(nearest, radii.sum()), rng.uniform(0, 2 * np.pi)
    return distance * np.array([np.cos(angle), np.sin(angle)])


def _heaped(donors: Sequence[Instance], side: int, rng: np.random.Generator) -> list[Instance]:
    """Each lies over one that came before it. Those that would cross the border are left out."""
    heap: list[Instance] = []
    for donor in donors:
        scale, centre = np.exp(rng.uniform(-1, 1) * SCALE_JITTER), rng.uniform(0.2, 0.8, 2) * side
        if heap:
            host = heap[rng.integers(len(heap))].mask
            radii = np.array([host.extent, scale * donor.mask.extent]) / 2
            centre = host.centre + overlapping_offset(radii, rng)
        matrix = similarity(donor.mask.centre, centre, rng.uniform(0, 360), scale)
        mask = warp_mask(donor.mask, matrix, side, side)
        if mask.area and mask.is_inside(side, side):
            heap.append(Instance(mask, donor.category, appearance=donor.appearance))
    return heap

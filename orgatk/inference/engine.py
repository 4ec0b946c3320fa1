"""Run a segmenter over images: read, tile, batch, and hand back each image's instances."""

import itertools
import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from copy import copy
from dataclasses import dataclass

import numpy as np
import torch

from orgatk.data.dataset import Image, Instance, Status
from orgatk.data.mask import Mask
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.inference.foreground import Foreground
from orgatk.inference.tiling import SURE, Tile, batches, stacked, tiles_of
from orgatk.inference.tta import IDENTITY, Transform
from orgatk.models import graphs
from orgatk.models.capacity import FixedCapacities
from orgatk.models.device import fastest_precision, thread_pool
from orgatk.models.folding import folded
from orgatk.models.segmenter import Detections, Features, Segmenter

log = logging.getLogger(__name__)

CPU_PIXELS_PER_BATCH = 600_000
"""More would not stay in the caches."""
GPU_BYTES_PER_PIXEL = 2000
MOST_PIXELS_PER_BATCH = 8_000_000
BATCHES_READ_AT_ONCE = 8
MOST_WORKERS = 4
READERS = 8


@dataclass(frozen=True)
class Encoded:
    """A batch of tiles, after the segmenter's backbone."""

    model: Segmenter
    tiles: Sequence[Tile]
    features: Features

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.tiles[0].shading.shape[:2]
        return height, width

    def instances(self, found: Detections, pixel_threshold: float) -> list[tuple[int, Instance]]:
        """Each detection in its image's own pixels, beside the index of its tile."""
        masks, categories = found.masks.to("cpu"), self.model.card.categories
        # Logits run straight across an edge, so they interpolate better than probabilities.
        rows = masks.images.tolist(), masks.windows.tolist(), masks.grids.logit(SURE).numpy()
        level = torch.tensor(pixel_threshold).logit(SURE).item()

        def mask(tile: int, window: list[float], grid: np.ndarray) -> Mask:
            pasted = self.tiles[tile].paste(window, grid, level)
            return pasted.without_fragments(self.model.min_fragment)

        return [
            (tile, Instance(mask(tile, window, grid), category, score))
            for tile, window, grid, category, score in zip(
                *rows,
                (categories[index].id for index in found.classes.tolist()),
                (round(score, 5) for score in found.scores.tolist()),
                strict=True,
            )
        ]


Work = Callable[[Encoded], list[list[Instance]]]
"""Gives the instances of each tile. Several threads may call it at once."""
Seen = tuple[list[Tile], Foreground | None]


def run(
    model: Segmenter,
    images: Iterable[Image],
    work: Work,
    transforms: Sequence[Transform] = IDENTITY,
    min_diameter: float = 0,
) -> Iterator[tuple[Image, Foreground | None]]:
    """Each image in turn with its new instances and its foreground, or marked unreadable."""
    pixels_per_batch = _pixels_per_batch(model.device)
    groups = _groups(images, BATCHES_READ_AT_ONCE * pixels_per_batch // len(transforms), model)

    def read(image: Image) -> Seen:
        try:
            return tiles_of(image, model.card.preprocessing, transforms, min_diameter)
        except UnreadableImageError as error:
            log.warning("%s", error)
            return [], None

    with _running(model) as running, _workers(model.device) as pool:
        for group, seen in _read_ahead(groups, read, model.device):
            batched = list(batches([t for tiles, _ in seen for t in tiles], pixels_per_batch))
            found = _found(pool, running, batched, work)
            batched.clear()
            for image, (tiles, foreground) in zip(group, seen, strict=True):
                tiles.clear()  # A stitched field's shading must go before the next one's is made.
                if foreground:
                    yield image.predicted(found[image]), foreground
                else:
                    yield image.without_labels(Status.UNREADABLE), None


@contextmanager
def _running(model: Segmenter) -> Iterator[Segmenter]:
    """The model for this run, with the CUDA graphs that it makes, if those are wanted."""
    model = copy(folded(model))
    if graphs.wanted_on(model.device):
        model.capacities = FixedCapacities(graphs.Graphs(model.device))
    with closing(model.capacities):
        yield model


def _workers(device: torch.device) -> AbstractContextManager[Executor]:
    """Layers this small share out badly among cores, so each core takes a batch of its own."""
    threads = torch.get_num_threads()
    count = min(threads, MOST_WORKERS) if device.type == "cpu" else 1
    return thread_pool(count, threads // count)


def _found(
    pool: Executor, model: Segmenter, batched: Sequence[list[Tile]], work: Work
) -> dict[Image, list[Instance]]:
    found: defaultdict[Image, list[Instance]] = defaultdict(list)
    results = pool.map(lambda tiles: _worked(model, tiles, work), batched)
    for tiles, each in zip(batched, results, strict=True):
        for tile, instances in zip(tiles, each, strict=True):
            found[tile.image] += instances
    return found


def _pixels_per_batch(device: torch.device) -> int:
    if device.type == "cpu":
        return CPU_PIXELS_PER_BATCH
    return min(torch.cuda.mem_get_info(device)[0] // GPU_BYTES_PER_PIXEL + 1, MOST_PIXELS_PER_BATCH)


def _worked(model: Segmenter, tiles: Sequence[Tile], work: Work) -> list[list[Instance]]:
    """A batch that does not fit in the GPU's memory is done in halves."""
    try:
        with torch.inference_mode(), fastest_precision(model.device):
            shading = stacked(tiles, model.size_multiple, model.device)
            return work(Encoded(model, tiles, model.capacities.launch(model.encode, shading)))
    except torch.OutOfMemoryError:
        model.capacities.close()
        if len(tiles) == 1:
            raise OrgatkError(
                "The GPU has too little free memory for one tile. Free some, or use --device cpu."
            ) from None
    half = len(tiles) // 2
    return _worked(model, tiles[:half], work) + _worked(model, tiles[half:], work)


def _read_ahead(
    groups: Iterable[list[Image]], read: Callable[[Image], Seen], device: torch.device
) -> Iterator[tuple[list[Image], list[Seen]]]:
    """While a GPU works on one group, threads decode the next."""
    ahead = int(device.type != "cpu")
    with ThreadPoolExecutor(READERS if ahead else torch.get_num_threads()) as pool:
        waiting: deque[tuple[list[Image], Iterator[Seen]]] = deque()
        for group in itertools.chain(groups, [[]] * ahead):
            waiting.append((group, pool.map(read, group)))
            if len(waiting) > ahead:
                ready, seen = waiting.popleft()
                yield ready, list(seen)


def _groups(images: Iterable[Image], pixels: int, model: Segmenter) -> Iterator[list[Image]]:
    group: list[Image] = []
    size = 0.0
    for image in images:
        group.append(image)
        size += image.height * image.width * max(model.card.preprocessing.scale_of(image), 1) ** 2
        if size >= pixels:
            yield group
            group, size = [], 0
    if group:
        yield group

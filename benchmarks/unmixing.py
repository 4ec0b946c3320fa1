"""How many of 200 unseen, simulated merged pairs `unmix` splits into both masks at IoU 0.75."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.mask import Mask
from orgatk.geometry.overlap import ious, shared_areas
from orgatk.inference.unmix import unmix_dataset
from orgatk.models.device import choose_device
from orgatk.models.model_file import load_segmenter
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.simulation.scene import Scene

PAIRS = 200
MIN_IOU = 0.75


def overlapping_pairs(images: tuple[Image, ...]) -> Iterator[tuple[Image, list[Mask]]]:
    """Any two objects that overlap, whether or not others overlap them too."""
    for image in images:
        masks = [instance.mask for instance in image.instances]
        for first, second in np.argwhere(np.triu(shared_areas(masks, masks), 1)).tolist():
            yield image, [masks[first], masks[second]]


def main(
    teacher: Annotated[Path, typer.Argument(help="A model file.")] = Path("builtin"),
    seed: Annotated[int, typer.Option(help="Any but the one that it was trained on.")] = 1000,
) -> None:
    fields = simulate_dataset(PAIRS, Scene(), seed).images
    pairs = list(itertools.islice(overlapping_pairs(fields), PAIRS))
    merged = Dataset(tuple(image.labeled([Instance(Mask.union(pair))]) for image, pair in pairs))
    unmixed, _ = unmix_dataset(merged, load_segmenter(teacher, choose_device()))
    split = replaced = 0
    for (_, pair), image in zip(pairs, unmixed.images, strict=True):
        iou = ious(pair, [instance.mask for instance in image.instances])
        both = iou.max(1).min() >= MIN_IOU and len(set(iou.argmax(1))) == 2
        split += both
        replaced += both and all(instance.parent for instance in image.instances)
    print(f"Of {len(pairs)} pairs, {split} gave both masks, {replaced} with the merged one gone.")


if __name__ == "__main__":
    typer.run(main)

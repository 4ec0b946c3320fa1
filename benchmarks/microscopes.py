"""The defaults on simulated fields, as other microscopes and labelling tools would give them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.harness import Results, figures, print_table, scores
from orgatk.data.dataset import Image, Instance
from orgatk.data.mask import Mask
from orgatk.formats.datasets import write_dataset
from orgatk.geometry.warp import scaling, warp_mask
from orgatk.imaging.light import resized
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.simulation.scene import Scene
from orgatk.sources.images import EncodedImage, encode_png

LABELED, TESTED = 15, 30
SHOWN = "map", "f1", "severe_recall"


def magnified(image: Image, factor: float) -> Image:
    side = round(image.width * factor)
    matrix, pixels = scaling(side / image.width, side / image.width), image.read()
    masks = (warp_mask(instance.mask, matrix, side, side) for instance in image.instances)
    picture = EncodedImage(encode_png(resized(pixels, side, side).squeeze()))
    return Image(image.name, side, side, picture, tuple(Instance(m) for m in masks if m.area))


def twelve_bit(image: Image) -> Image:
    return replace(image, pixels=EncodedImage(encode_png(image.read() * np.uint16(16))))


def flattened(image: Image) -> Image:
    """Each object keeps only what no later one hides."""
    masks = [instance.mask for instance in image.instances]
    shown = (mask.without(Mask.union(masks[n:])) for n, mask in enumerate(masks, 1))
    return image.labeled(Instance(mask) for mask in shown if mask.area)


def unchanged(image: Image) -> Image:
    return image


@dataclass(frozen=True)
class Case:
    name: str
    magnifications: tuple[float, ...] = (1,)
    """Taken in turn. At 1 the median object is 38 px wide."""
    color: bool = False
    camera: Callable[[Image], Image] = unchanged
    labeler: Callable[[Image], Image] = unchanged
    """The test images keep their whole masks."""


CASES = {
    "plain": Case("8-bit grey, 38 px objects"),
    "small": Case("15 px objects", (0.4,)),
    "large": Case("400 px objects", (10.5,)),
    "mixed": Case("19 to 300 px objects, in images of 128 to 2,048 px", (0.5, 1, 2, 4, 8)),
    "deep": Case("16-bit colour", color=True, camera=twelve_bit),
    "flat": Case("Flat labels", labeler=flattened),
}


def main(
    steps: int = 120,
    only: Annotated[list[str] | None, typer.Option(help="Cases. Repeatable.")] = None,
    work: Path = Path("results/microscopes"),
) -> None:
    results = Results(work)

    def measure(key: str) -> dict[str, float]:
        case, labels, test = CASES[key], work / f"{key}-labels.h5", work / f"{key}-test.h5"
        fields = simulate_dataset(LABELED + TESTED, Scene(color=case.color))
        images = list(map(case.camera, map(magnified, fields.images, cycle(case.magnifications))))
        write_dataset(fields.with_images(map(case.labeler, images[:LABELED])), labels)
        write_dataset(fields.with_images(images[LABELED:]), test)
        model = results.made(f"{key}.safetensors", "train-teacher", labels, "--steps", steps)
        return scores(test, "--model", model)

    print_table(
        ("Images", "mAP", "F1", "Severe recall"),
        (
            [CASES[key].name, *figures(results.get(key, partial(measure, key)), SHOWN)]
            for key in only or CASES
        ),
    )


if __name__ == "__main__":
    typer.run(main)

"""`unmix` with the built-in model, on labels whose touching objects were merged into one mask."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from benchmarks.harness import SCORE_NAMES, Results, figures, print_table, scores
from orgatk.data.dataset import Image, Instance
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset, write_dataset


def merged(image: Image) -> Image:
    """As a perfect threshold would give them."""
    if not image.objects:
        return image
    whole, category = Mask.union([i.mask for i in image.objects]), image.objects[0].category
    count, parts = cv2.connectedComponents(whole.pixels.view(np.uint8))
    masks = (Mask.trimmed(parts == number, whole.x, whole.y) for number in range(1, count))
    return image.labeled(Instance(mask, category) for mask in masks)


def main(
    labels: Annotated[list[Path], typer.Argument(help="Data sets with overlapping outlines.")],
    work: Path = Path("results/unmixing"),
) -> None:
    results = Results(work)

    def rows() -> Iterator[list[str]]:
        for path in labels:
            name, truth = f"{path.parent.name}-{path.name}", read_dataset(path)
            write_dataset(truth.with_images(map(merged, truth.images)), work / name)
            split = results.made(f"split-{name}", "unmix", work / name)
            for masks, file in ("Merged", work / name), ("After `unmix`", split):
                yield [name, masks, *figures(scores(path, file))]

    print_table(("Labels", "Masks", *SCORE_NAMES.values()), rows())


if __name__ == "__main__":
    typer.run(main)

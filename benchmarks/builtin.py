"""The built-in model on real images, with no option."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import SCORE_NAMES, Results, figures, print_table, scores
from orgatk.formats.datasets import read_dataset
from orgatk.geometry.overlap import ious

SETS = "m-orgaquant/test.json", "organoid-id/test.json", "goat/dev.json"
LARGE = 200
TOP_DOSE = "W0008"


def main(
    data: Annotated[Path, typer.Argument(help="Holds a folder for each data set.")],
    work: Path = Path("results/builtin-scores"),
) -> None:
    results = Results(work)

    def found(path: str) -> tuple:
        name = f"{path.replace('/', '-').removesuffix('.json')}.json"
        return read_dataset(results.made(name, "predict", data / path)).images

    def checks() -> Iterator[tuple[str, str]]:
        hits = []
        for truth, image in zip(read_dataset(data / SETS[2]).images, found(SETS[2]), strict=True):
            large = [i.mask for i in truth.objects if i.mask.length > LARGE]
            hits += list(ious(large, [i.mask for i in image.objects]).max(1, initial=0) > 0.5)
        yield f"GOAT's objects over {LARGE} px", f"{sum(hits)} of {len(hits)}"
        frames = [image for image in found("swelling/images") if TOP_DOSE in image.name]
        first, *_, last = (sum(i.mask.area for i in image.objects) for image in frames)
        yield "Swelling at the top dose", f"{last / first:.2f} times"
        yield from ((image.name, f"{len(image.objects)} objects") for image in found("other-labs"))

    print_table(
        ("Images", *SCORE_NAMES.values()),
        (
            [name, *figures(results.get(name, partial(scores, data / name, "--model", "builtin")))]
            for name in SETS
        ),
    )
    print_table(("Check", "Result"), checks())


if __name__ == "__main__":
    typer.run(main)

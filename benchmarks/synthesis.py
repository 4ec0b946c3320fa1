"""The paper's Tables 1 and 2: contours against layered masks, and the eight strategies."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from benchmarks.few_labels import DataArg
from benchmarks.harness import Results, Timing, orgatk, print_table, steady
from orgatk.choices import Style


def main(
    data: DataArg,
    pseudo: Annotated[Path, typer.Argument(help="The unmixed.json of a run with 15 labels.")],
    steps: Annotated[int, typer.Option(help="For each generator.")] = 1500,
    images: Annotated[int, typer.Option(help="In each set that FID compares.")] = 150,
    work: Path = Path("results/synthesis"),
) -> None:
    results, sample = Results(work), ("--limit", images)

    def generator(style: str) -> Path:
        sources = data / "labeled-15.json", pseudo, "--style", style
        sketches = results.made(f"{style}.h5", "contours", *sources)
        return results.made(f"{style}.safetensors", "train-gan", sketches, "--steps", steps)

    def distances(*options: object) -> list[dict[str, Any]]:
        output = orgatk("fid", data / "unlabeled", *options, *sample, "--json").output
        return json.loads(output)["results"]

    def measure(style: str) -> dict[str, float]:
        model, drawn = generator(style), work / f"{style}-drawn.h5"

        def draw(count: int) -> Timing:
            return orgatk("synth", pseudo, "--model", model, "--limit", count, "-o", drawn)

        return steady(draw, 2, images) | distances(drawn)[0]

    def styles() -> Iterator[list[str]]:
        for style in get_args(Style):
            row = results.get(style, partial(measure, style))
            yield [style, f"{1000 * row['each']:.0f}", f"{row['fid']:.1f}", f"{row['kid']:.3f}"]

    print_table(("Style", "ms an image", "FID", "KID"), styles())
    sweep = partial(distances, "--sweep", pseudo, "--model", generator("contours"))
    print_table(
        ("Strategy", "FID", "KID", "ΔFID, %"),
        (
            [row["name"], f"{row['fid']:.1f}", f"{row['kid']:.3f}", f"{row['delta_fid'] or 0:+.1f}"]
            for row in results.get("strategies", sweep)
        ),
    )


if __name__ == "__main__":
    typer.run(main)

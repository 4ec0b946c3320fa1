from pathlib import Path
from typing import Annotated

import typer

from orgatk.choices import Style
from orgatk.cli import options as opt
from orgatk.cli.results import beside


def contours(
    labels: Annotated[
        list[Path],
        opt.path_argument("LABELS", "Data sets. The first sets the class thresholds."),
    ],
    output: Annotated[
        Path | None, opt.output_option("FILE", "An .h5 file. Without it: one beside the input.")
    ] = None,
    style: Annotated[
        Style,
        typer.Option(help="masks is the baseline: filled masks, with overlaps on separate layers."),
    ] = "contours",
    force: opt.ForceOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Pair images with contours, to train a generator on.

    Each object falls in one of four classes, by whether its transparency and its focus are over
    the medians of the first data set.
    """
    from orgatk.pipeline import synthesis

    output = output or beside(labels[0], "contours.h5")
    synthesis.contours(*labels, output=output, style=style, force=force, images=images)

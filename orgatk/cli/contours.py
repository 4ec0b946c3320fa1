import logging
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from orgatk.choices import Style
from orgatk.cli import options as opt

log = logging.getLogger(__name__)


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
    from orgatk.cli import destination
    from orgatk.cli.guard import require_replaceable
    from orgatk.formats import hdf5
    from orgatk.formats.datasets import read_dataset
    from orgatk.synthesis.appearance import CLASSES, class_of
    from orgatk.synthesis.sketch import contour_set

    datasets = [read_dataset(path, images) for path in labels]
    output = output or destination.beside(labels[0], "contours.h5")
    path = destination.checked(output, hdf5.SUFFIXES, [*labels, *datasets])
    if not force:
        require_replaceable(path, labels)
    dataset, sketcher = contour_set(datasets, style)
    counts = Counter(
        class_of(i.appearance, sketcher.thresholds) for i in dataset.objects if i.appearance
    )
    log.info("Classes: %s", "; ".join(f"{counts[n]} {name}" for n, name in enumerate(CLASSES)))
    destination.emit(dataset, path)

import logging
from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt

log = logging.getLogger(__name__)


def train_gan(
    contours: Annotated[Path, opt.path_argument("CONTOURS", "A file from `contours`.")],
    output: opt.ModelOutputOpt = None,
    minutes: opt.MinutesOpt = None,
    steps: opt.StepsOpt = None,
    preset: opt.PresetOpt = None,
    val: Annotated[
        Path | None, opt.path_option("--val", "FILE", "Held-out labels, to report the error on.")
    ] = None,
    init: opt.InitOpt = None,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
) -> None:
    """Train a generator that draws images from contours.

    It is pix2pixHD, with three discriminators and feature matching. It draws in grey or colour,
    and in 8 or 16 bits, as its training images are.
    """
    from orgatk.cli import destination
    from orgatk.cli.invocation import provenance
    from orgatk.cli.training import read_labels, training_options
    from orgatk.synthesis.sketch import sketcher_of
    from orgatk.training.schedule import Limit

    limit = Limit(minutes, steps)
    dataset = read_labels(contours)
    sketcher_of(dataset)
    path = destination.for_model(output, contours, "gan", [init])
    options = training_options("generator", limit, seed, device, preset, val, init)

    from orgatk.synthesis.painter import save_painter
    from orgatk.training import gan

    painter = gan.train_gan(dataset, options)
    painter.notes |= provenance()
    save_painter(painter, path)
    log.info("Wrote %s", path)

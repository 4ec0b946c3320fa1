from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from orgatk.cli import options as opt

if TYPE_CHECKING:
    from orgatk.training.options import TrainingOptions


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
    force: opt.ForceOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
) -> None:
    """Train a generator that draws images from contours.

    It is pix2pixHD, with three discriminators and feature matching. It draws in grey or colour,
    and in 8 or 16 bits, as its training images are.
    """
    from orgatk.cli import destination
    from orgatk.cli.training import Request, read_outlines, train_and_save
    from orgatk.synthesis.sketch import sketcher_of
    from orgatk.training.schedule import Limit

    limit = Limit(minutes, steps)
    dataset = read_outlines(contours)
    sketcher = sketcher_of(dataset)
    path = destination.for_model(output, contours, "gan", [init])

    def train(options: "TrainingOptions") -> object:
        from orgatk.training import gan

        return gan.train_gan(dataset, options)

    request = Request("generator", path, limit, seed, device, force, preset, val, init)
    train_and_save(request, train, dataset, sketcher)

from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt
from orgatk.cli.results import beside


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
    from orgatk.pipeline import training
    from orgatk.training.settings import Settings

    settings = Settings(
        steps=steps, preset=preset, val=val, init=init, force=force, seed=seed, device=device
    )
    output = output or beside(contours, "gan.safetensors")
    training.train_gan(contours, output=output, settings=settings, minutes=minutes)

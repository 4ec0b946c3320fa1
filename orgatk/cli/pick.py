import logging
from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt

log = logging.getLogger(__name__)


def pick(
    sources: opt.ImagesArg,
    output: opt.FolderOpt,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=200, metavar="N", help="How many.")
    ] = 15,
    crop: Annotated[
        int | None, typer.Option(min=32, metavar="PX", help="Cut squares of this side.")
    ] = None,
    model: Annotated[
        Path | None,
        opt.path_option("--model", "FILE", "Choose among those that it is least sure of."),
    ] = None,
    channel: opt.ChannelOpt = None,
    plane: opt.PlaneOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Choose a few varied images or crops to label.

    They are spread over folders and wells, and leave out blank fields. Copies go to DIR, with
    picked.csv, which says where each came from.
    """
    from orgatk.cli import destination
    from orgatk.cli.loading import open_segmenter
    from orgatk.formats.datasets import read_images
    from orgatk.pipeline.picking import pick_images

    dataset = read_images(sources, images, opt.view(channel, plane))
    dataset.require_some_readable()
    segmenter = open_segmenter(model, device) if model else None
    picks, unreadable = pick_images(dataset, output, count, crop, seed, segmenter, force)
    log.info("Wrote %d images to %s", len(picks), output)
    destination.end_batch(unreadable, skip_bad)

from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt
from orgatk.cli.results import beside


def synth(
    labels: opt.LabelsArg,
    model: Annotated[Path, opt.path_option("--model", "FILE", "A generator from `train-gan`.")],
    output: Annotated[
        Path | None,
        opt.output_option("FILE", "An .h5 file, or .json with a folder of PNGs beside it."),
    ] = None,
    limit: opt.LimitOpt = None,
    shard: opt.ShardOpt = None,
    force: opt.ForceOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Draw a synthetic image for each image's outlines.

    Each has the size of its original, and comes with exactly the masks that it was drawn from.
    """
    from orgatk.pipeline import synthesis

    synthesis.synth(
        labels,
        output=output or beside(labels, "synth.h5"),
        model=model,
        limit=limit,
        shard=shard,
        force=force,
        seed=seed,
        device=device,
        images=images,
    )

from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt
from orgatk.cli.results import end_batch, piped_or_beside


def unmix(
    labels: opt.LabelsArg,
    model: Annotated[
        Path | None,
        opt.path_option("--model", "FILE", "Without it: the one that made the labels, or builtin."),
    ] = None,
    output: opt.OutputOpt = None,
    shard: opt.ShardOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Split masks that merge overlapping organoids: another tool's, a threshold's or a model's.

    With the built-in model this needs no training: orgatk unmix thresholded.json -o split.json.
    Another tool's mask of a cluster gives way to whole organoids that fill it exactly.
    Each new mask names, as parent_id, the mask of the input that it came from.
    """
    from orgatk.pipeline import outlining

    output = output or piped_or_beside(labels, "unmixed.json")
    unmixed = outlining.unmix(
        labels, output=output, model=model, shard=shard, force=force, device=device, images=images
    )
    end_batch(unmixed.unreadable, skip_bad)

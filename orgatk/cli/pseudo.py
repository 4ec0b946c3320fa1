from pathlib import Path
from typing import Annotated

from orgatk.builtin import BUILTIN
from orgatk.cli import options as opt
from orgatk.cli.results import end_batch, piped_or_beside


def pseudo(
    sources: opt.ImagesArg,
    model: opt.SegmenterOpt = BUILTIN,
    output: opt.OutputOpt = None,
    box_threshold: Annotated[
        float | None,
        opt.share_option(
            "The lowest score kept. Without it: the model's (0.7 for paper).", "SCORE"
        ),
    ] = None,
    pixel_threshold: Annotated[
        float, opt.share_option("The probability from which a pixel is in a mask.", "P")
    ] = 0.5,
    exclude: Annotated[
        list[Path] | None,
        opt.path_option(
            "--exclude",
            "FILE",
            "Leave out its pictures, and the fields that they were cut from. Repeatable.",
        ),
    ] = None,
    labeled: Annotated[
        Path | None,
        opt.path_option("--labeled", "FILE", "Leave out its pictures, but not their whole fields."),
    ] = None,
    limit: opt.LimitOpt = None,
    minutes: Annotated[
        float | None, opt.minutes_option("Label only as many images, chosen at random, as fit.")
    ] = None,
    poses: opt.PosesOpt = 1,
    diameter: opt.DiameterOpt = None,
    channel: opt.ChannelOpt = None,
    plane: opt.PlaneOpt = None,
    pattern: opt.StackPatternOpt = None,
    shard: opt.ShardOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Label images with a teacher or the built-in model, without unmixing."""
    from orgatk.pipeline import outlining

    found = outlining.pseudo(
        *sources,
        output=output or piped_or_beside(sources[0], "pseudo.json"),
        model=model,
        box_threshold=box_threshold,
        pixel_threshold=pixel_threshold,
        exclude=exclude or (),
        labeled=labeled,
        limit=limit,
        minutes=minutes,
        poses=poses,
        diameter=diameter,
        view=opt.view(channel, plane),
        pattern=pattern,
        shard=shard,
        force=force,
        seed=seed,
        device=device,
        images=images,
    )
    end_batch(found.unreadable, skip_bad)

from typing import Annotated

from orgatk.builtin import BUILTIN
from orgatk.cli import options as opt
from orgatk.cli.results import end_batch, piped_or_beside


def predict(
    sources: opt.ImagesArg,
    model: opt.SegmenterOpt = BUILTIN,
    output: opt.OutputOpt = None,
    min_score: Annotated[
        float | None,
        opt.share_option(
            "The lowest score kept. Without it: the model's. mAP and mending tracks need 0.05.",
            "SCORE",
        ),
    ] = None,
    poses: opt.PosesOpt = 1,
    diameter: opt.DiameterOpt = None,
    min_diameter: opt.MinDiameterOpt = None,
    channel: opt.ChannelOpt = None,
    plane: opt.PlaneOpt = None,
    pattern: opt.StackPatternOpt = None,
    no_unmix: opt.NoUnmixOpt = False,
    shard: opt.ShardOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Outline every organoid in images.

    It needs no labels and no download. Images in which much is left without an outline are named
    in a warning. An image that cannot be read is named and marked unreadable; the rest are
    written, and the exit status is 3. If it is stopped, the same command carries on from where it
    was.
    """
    from orgatk.pipeline import outlining

    found = outlining.predict(
        *sources,
        output=output or piped_or_beside(sources[0], "found.json"),
        model=model,
        min_score=min_score,
        poses=poses,
        diameter=diameter,
        min_diameter=min_diameter or 0,
        view=opt.view(channel, plane),
        pattern=pattern,
        no_unmix=no_unmix,
        shard=shard,
        force=force,
        device=device,
        images=images,
    )
    end_batch(found.unreadable, skip_bad)

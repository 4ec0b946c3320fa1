from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from orgatk.builtin import BUILTIN
from orgatk.cli import options as opt

if TYPE_CHECKING:
    from orgatk.data.dataset import Dataset
    from orgatk.formats.journal import Journal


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
    shard: opt.ShardOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Label images with a teacher or the built-in model, without unmixing."""
    from orgatk.cli import batch, destination
    from orgatk.cli.loading import open_segmenter
    from orgatk.formats.datasets import read_dataset, read_images

    dataset = read_images(sources, images, opt.view(channel, plane)).sample(limit, seed)
    held_out = [read_dataset(path) for path in exclude or ()]
    known = [read_dataset(labeled)] if labeled else []
    inputs = dataset, *held_out, *known, labeled, *(exclude or ())
    dataset.require_some_readable()
    path = destination.for_dataset(output, sources, "pseudo", inputs, force)
    teacher = open_segmenter(model, device, diameter)

    from orgatk.inference.pseudo import pseudo_label
    from orgatk.inference.zoom import zoomed

    dataset = zoomed(dataset, teacher.card.framing, diameter)

    def label(part: "Dataset", journal: "Journal | None") -> "Dataset":
        thresholds = box_threshold, pixel_threshold
        return pseudo_label(
            part,
            teacher,
            *thresholds,
            exclude=held_out,
            labeled=known,
            poses=poses,
            minutes=minutes,
            seed=seed,
            journal=journal,
        )

    settings = "pseudo", model, box_threshold, pixel_threshold, poses, *held_out, *known
    batch.label_images(dataset, label, settings, path, shard, skip_bad, seed)

from typing import TYPE_CHECKING, Annotated

from orgatk.builtin import BUILTIN
from orgatk.cli import options as opt

if TYPE_CHECKING:
    from orgatk.data.dataset import Dataset
    from orgatk.formats.journal import Journal


def predict(
    sources: opt.ImagesArg,
    model: opt.SegmenterOpt = BUILTIN,
    output: opt.OutputOpt = None,
    min_score: Annotated[
        float | None,
        opt.share_option(
            "The lowest score kept. Without it: the model's. mAP needs 0.05.", "SCORE"
        ),
    ] = None,
    poses: opt.PosesOpt = 1,
    diameter: opt.DiameterOpt = None,
    min_diameter: opt.MinDiameterOpt = None,
    channel: opt.ChannelOpt = None,
    plane: opt.PlaneOpt = None,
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
    from orgatk.cli import batch, destination
    from orgatk.cli.loading import open_segmenter
    from orgatk.formats.datasets import read_images

    dataset = read_images(sources, images, opt.view(channel, plane))
    dataset.require_some_readable()
    path = destination.for_dataset(output, sources, "found", [dataset], force)
    segmenter = open_segmenter(model, device, diameter)

    from orgatk.inference.predict import predict_dataset
    from orgatk.inference.zoom import zoomed

    dataset, least = zoomed(dataset, segmenter.card.framing, diameter), min_diameter or 0

    def label(part: "Dataset", journal: "Journal | None") -> "Dataset":
        return predict_dataset(part, segmenter, min_score, not no_unmix, journal, poses, least)

    settings = "predict", model, min_score, no_unmix, poses, least
    batch.label_images(dataset, label, settings, path, shard, skip_bad)

from typing import Annotated

from orgatk.cli import options as opt


def predict(
    sources: opt.ImagesArg,
    model: opt.SegmenterOpt,
    output: opt.OutputOpt = None,
    min_score: Annotated[
        float | None,
        opt.share_option(
            "The lowest score kept. Without it: the model's. mAP needs 0.05.", "SCORE"
        ),
    ] = None,
    no_unmix: opt.NoUnmixOpt = False,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Outline every organoid in images.

    An image that cannot be read is named and marked unreadable; the rest are written, and the
    exit status is 3.
    """
    from orgatk.cli import destination
    from orgatk.cli.loading import open_segmenter
    from orgatk.formats.datasets import read_images

    dataset = read_images(sources, images)
    dataset.require_some_readable()
    path = destination.for_dataset(output, sources[0], "found", [dataset])
    segmenter = open_segmenter(model, device)

    from orgatk.inference.predict import predict_dataset

    destination.emit_batch(predict_dataset(dataset, segmenter, min_score, not no_unmix), path)

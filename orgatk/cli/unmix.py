import logging
from pathlib import Path
from typing import Annotated

from orgatk.choices import can_unmix
from orgatk.cli import options as opt
from orgatk.errors import OrgatkError

log = logging.getLogger(__name__)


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
    """Split masks that merge overlapping organoids: pseudo-labels, or another tool's.

    Each new mask names, as parent_id, the mask of the input that it came from.
    """
    from orgatk.cli import destination
    from orgatk.cli.loading import open_segmenter
    from orgatk.formats.datasets import read_dataset
    from orgatk.formats.digest import digest
    from orgatk.models.header import model_to_unmix, read_header

    dataset = read_dataset(labels, images)
    if not dataset.is_shard:
        dataset.outlined_part()
        dataset.require_some_readable()
    elif shard:
        raise OrgatkError(f"{dataset.name} is a shard already. Leave out --shard.")
    path = destination.for_dataset(output, [labels], "unmixed", [dataset], force)
    model = model or model_to_unmix(dataset)
    if not can_unmix(read_header(model, "segmenter").get("architecture")):
        raise OrgatkError(
            f"{model} is a DiskMask, which has no unmixing heads. Give a Mask R-CNN, or builtin."
        )
    segmenter = open_segmenter(model, device, dataset.notes.get("diameter"))
    dataset = dataset.numbered()
    if shard:
        dataset = shard.of(dataset, digest("unmix", dataset.without_pictures()), dataset.next_id)

    from orgatk.inference.unmix import unmix_dataset

    unmixed, tally = unmix_dataset(dataset, segmenter)
    log.info("Judged %d masks, split %d, and added %d", tally.judged, tally.split, tally.added)
    destination.emit_batch(unmixed, path, skip_bad=skip_bad)

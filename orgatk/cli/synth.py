from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt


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
    from orgatk.cli import destination
    from orgatk.cli.guard import require_replaceable
    from orgatk.cli.loading import open_painter
    from orgatk.formats.copies import note_copies
    from orgatk.formats.datasets import read_dataset
    from orgatk.formats.digest import digest
    from orgatk.formats.journal import journal_for

    dataset = read_dataset(labels, images).outlined_part().sample(limit, seed)
    output = output or destination.beside(labels, "synth.h5")
    path = destination.checked(output, destination.DATASET_SUFFIXES, [labels, dataset])
    if not force:
        require_replaceable(path, [labels])
    painter = open_painter(model, device)

    from orgatk.synthesis.painter import synthesize

    folder = path.stem if path.suffix.lower() == ".json" and not shard else "synthetic"
    work = digest("synth", model, seed, dataset.without_pictures())
    with journal_for(path, work) as journal:
        drawn = synthesize(dataset, painter, seed, folder, journal).numbered()
        destination.emit(shard.of(drawn, work, drawn.next_id) if shard else drawn, path, seed)
    if path.suffix.lower() == ".json":
        note_copies(path.parent, (image.name for image in drawn.images))

from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt


def merge(
    parts: Annotated[list[Path], opt.path_argument("PARTS", "Shards, or whole data sets.")],
    output: opt.OutputOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Join shards, or several sets of labels, into one data set.

    Shards give what one process would have given. A missing or repeated shard is refused, and so
    is one from another model. Where other data sets label the same image, the later one wins.
    """
    from orgatk.cli import destination
    from orgatk.formats.datasets import read_dataset
    from orgatk.formats.merging import merged

    datasets = [read_dataset(path, images) for path in parts]
    path = destination.for_dataset(output, parts, "merged", datasets, force)
    whole = merged(datasets)
    destination.emit_batch(whole, path, whole.notes.get("seed"), skip_bad)

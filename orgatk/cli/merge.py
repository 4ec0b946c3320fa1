from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt
from orgatk.cli.results import end_batch, piped_or_beside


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
    from orgatk.pipeline import curation

    output = output or piped_or_beside(parts[0], "merged.json")
    whole = curation.merge(*parts, output=output, force=force, images=images)
    end_batch(whole.unreadable, skip_bad)

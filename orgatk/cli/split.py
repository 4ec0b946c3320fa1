import re
from typing import Annotated

from orgatk.cli.options import (
    FolderOpt,
    ForceOpt,
    ImagesOpt,
    LabelsArg,
    SeedOpt,
    pattern_option,
    share_option,
)


def split(
    labels: LabelsArg,
    output: FolderOpt,
    labeled: Annotated[float, share_option("Of what is left after --val and --test.")] = 1.0,
    val: Annotated[float, share_option("Of all the labelled images.")] = 0.0,
    test: Annotated[float, share_option("Of all the labelled images.")] = 0.0,
    group_by: Annotated[
        re.Pattern | None, pattern_option("Keep together the paths that it matches alike.")
    ] = None,
    force: ForceOpt = False,
    seed: SeedOpt = 0,
    images: ImagesOpt = None,
) -> None:
    """Split a data set into labelled, unlabelled, val and test.

    Writes labeled.json and unlabeled.json, and val.json and test.json where they are asked for.
    With one seed the splits are nested: the 1% is inside the 10%.
    """
    from orgatk.pipeline import curation

    curation.split(
        labels,
        output=output,
        labeled=labeled,
        val=val,
        test=test,
        group_by=group_by,
        force=force,
        seed=seed,
        images=images,
    )

from typing import Annotated

import typer

from orgatk.choices import PresetName
from orgatk.cli import options as opt


def download(
    preset: Annotated[
        PresetName | None, typer.Option(help="Fetch only this preset's backbones.")
    ] = None,
    network: opt.NetworkOpt = "inception-v3",
) -> None:
    """Cache the pretrained weights, for use offline.

    The built-in model needs none: they are for --imagenet, DiskMask, the other presets and `fid`.

    Prints each file's path. They go to Hugging Face's cache, which HF_HOME moves. A node that does
    not share that cache can be given a copy of a file with --weights.
    """
    from orgatk.models.pretrained import INCEPTION, fetch
    from orgatk.presets import PRESETS

    wanted = (each for each in PRESETS.values() if preset in (None, each.name))
    for backbone in dict.fromkeys(each.segmenter.backbone for each in wanted):
        print(fetch(backbone), flush=True)
    if network == "inception-v3":
        print(fetch(INCEPTION))
    else:
        from orgatk.models.inception import pytorch_fid_network

        pytorch_fid_network()

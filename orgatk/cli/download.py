from typing import Annotated

import typer

from orgatk.choices import PresetName
from orgatk.cli import options as opt


def download(
    preset: Annotated[
        PresetName | None, typer.Option(help="Fetch only this preset's backbone, not both.")
    ] = None,
    network: opt.NetworkOpt = "inception-v3",
) -> None:
    """Cache the pretrained weights, for use offline.

    Prints each file's path. They go to Hugging Face's cache, which HF_HOME moves. A node that does
    not share that cache can be given a copy of a file with --weights.
    """
    from orgatk.models.pretrained import INCEPTION, fetch
    from orgatk.presets import PRESETS

    for name in [preset] if preset else PRESETS:
        print(fetch(PRESETS[name].segmenter.backbone), flush=True)
    if network == "inception-v3":
        print(fetch(INCEPTION))
    else:
        from orgatk.models.inception import pytorch_fid_network

        pytorch_fid_network()

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import print_table

if TYPE_CHECKING:
    from orgatk.metrics.fid import Distance


def fid(
    real: Annotated[Path, opt.path_argument("REAL", "Real images: a data set or a folder.")],
    others: Annotated[
        list[Path] | None, opt.path_argument("SETS", "Sets to compare with it.")
    ] = None,
    sweep: Annotated[
        Path | None,
        opt.path_option("--sweep", "FILE", "Rank the eight strategies on these labels."),
    ] = None,
    model: Annotated[
        Path | None, opt.path_option("--model", "FILE", "The generator for --sweep.")
    ] = None,
    limit: opt.LimitOpt = None,
    network: opt.NetworkOpt = "inception-v3",
    weights: opt.WeightsOpt = None,
    as_json: opt.JsonOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
) -> None:
    """Measure how far sets of images are from real ones.

    Gives FID, KID, and the change in FID, in percent, from the set made with the strategy none or
    else from the first. The change has an interval and a verdict: closer to the real images,
    further, or no difference. FID is biased upwards on small sets, so compare sets of one size, or
    read KID. --sweep draws 100 images for each strategy, unless --limit says otherwise.
    """
    from orgatk.pipeline import synthesis

    if bool(others) == bool(sweep) or bool(sweep) != bool(model):
        raise typer.BadParameter("give either SETS, or --sweep with --model.")
    reference, results = synthesis.fid(
        real,
        others or (),
        sweep=sweep,
        model=model,
        limit=limit,
        network=network,
        weights=weights,
        seed=seed,
        device=device,
    )
    count = len(reference.images)
    if as_json:
        entries = [asdict(result) for result in results]
        print(json.dumps({"network": network, "real_images": count, "results": entries}))
    else:
        header = "Strategy" if sweep else "Set", "Images", "FID", "KID", "dFID %", "95% interval"
        caption = f"Against {count} images of {reference.name}, by {network}."
        if {result.verdict for result in results} == {"baseline", "no difference"}:
            caption += "\nNo difference from the baseline shows, so do not choose by this order."
        print_table((*header, "Verdict"), map(_row, results), caption)


def _row(result: "Distance") -> list[str]:
    distances = str(result.images), f"{result.fid:.1f}", f"{result.kid:.4f}"
    change = "-" if result.delta_fid is None else f"{result.delta_fid:+.1f}"
    interval = " to ".join(f"{end:+.1f}" for end in result.delta_fid_interval or ()) or "-"
    return [result.name, *distances, change, interval, result.verdict]

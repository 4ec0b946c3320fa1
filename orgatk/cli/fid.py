import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orgatk.cli import options as opt

if TYPE_CHECKING:
    from orgatk.metrics.fid import Distance

SWEEP_IMAGES = 100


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
    else from the first. FID is biased upwards on small sets, so compare sets of one size, or read
    KID. --sweep draws 100 images for each strategy, unless --limit says otherwise.
    """
    from dataclasses import asdict

    from orgatk.cli.loading import open_painter
    from orgatk.cli.table import print_table
    from orgatk.formats.datasets import read_dataset

    if bool(others) == bool(sweep) or bool(sweep) != bool(model):
        raise typer.BadParameter("give either SETS, or --sweep with --model.")
    reference, *sets = (read_dataset(path).sample(limit, seed) for path in (real, *(others or ())))

    from orgatk.metrics import fid as metric
    from orgatk.models.device import choose_device
    from orgatk.models.inception import Inception
    from orgatk.pipeline.sweep import strategy_sets

    for dataset in reference, *sets:
        metric.require_comparable(dataset)
    if sweep and model:
        labels, painter = read_dataset(sweep), open_painter(model, device)
        sets = strategy_sets(labels, painter, limit or SWEEP_IMAGES, seed)
    results = metric.compare(reference, sets, Inception(network, choose_device(device), weights))
    if sweep:
        results.sort(key=lambda result: result.fid)

    count = len(reference.images)
    if as_json:
        entries = [asdict(result) for result in results]
        print(json.dumps({"network": network, "real_images": count, "results": entries}))
    else:
        header = "Strategy" if sweep else "Set", "Images", "FID", "KID", "dFID %"
        caption = f"Against {count} images of {reference.name}, by {network}."
        print_table(header, map(_row, results), caption)


def _row(result: "Distance") -> list[str]:
    change = "-" if result.delta_fid is None else f"{result.delta_fid:+.1f}"
    return [result.name, str(result.images), f"{result.fid:.1f}", f"{result.kid:.4f}", change]

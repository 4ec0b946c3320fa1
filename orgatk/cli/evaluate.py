import gc
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import print_table
from orgatk.errors import SOME_UNREADABLE

if TYPE_CHECKING:
    from orgatk.pipeline.evaluation import Evaluation

COLUMNS = {
    "map": "mAP",
    "ap50": "AP50",
    "ap75": "AP75",
    "f1": "F1",
    "dice": "Dice",
    "aji": "AJI",
    "severe_recall": "Severe recall",
    "ap_dsb50": "AP_dsb",
    "sbd": "SBD",
    "count_difference": "Count diff.",
}


def evaluate(
    truth: Annotated[Path, opt.path_argument("TRUTH", "Labelled images.")],
    predictions: Annotated[
        Path | None, opt.path_argument("PREDICTIONS", "A data set, or a COCO results list.")
    ] = None,
    models: Annotated[
        list[Path] | None,
        opt.path_option("--model", "FILE", "Predict with this model. Repeatable."),
    ] = None,
    min_score: Annotated[
        float | None,
        opt.share_option("For all scores but mAP. Without it: the model's, or else 0.5.", "SCORE"),
    ] = None,
    severe: Annotated[
        bool,
        typer.Option("--severe", help="Score only objects with over a third of their area shared."),
    ] = False,
    as_json: opt.JsonOpt = False,
    picture: Annotated[
        Path | None,
        opt.path_option("--picture", "FILE", "Draw the outlines of four images to a PNG."),
    ] = None,
    no_unmix: opt.NoUnmixOpt = False,
    diameter: opt.DiameterOpt = None,
    skip_bad: opt.SkipBadOpt = False,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Score predictions, or a model, against labels.

    Gives mAP, AP50, AP75, F1, Dice, AJI, severe recall, AP_dsb and symmetric best Dice in percent,
    and the mean difference in count: a row for each model. --json adds AP_dsb at each IoU.
    """
    from orgatk.pipeline.evaluation import evaluate_files

    if bool(predictions) == bool(models):
        raise typer.BadParameter("give either PREDICTIONS or --model.")
    # Labels are a million objects with no cycles, which the collector would walk again and again.
    if predictions:
        gc.disable()
    try:
        results = evaluate_files(
            truth,
            predictions,
            model=models or (),
            min_score=min_score,
            severe=severe,
            picture=picture,
            no_unmix=no_unmix,
            diameter=diameter,
            device=device,
            images=images,
        )
    finally:
        gc.enable()
    if as_json:
        print(*(json.dumps(result.scores) for result in results), sep="\n")
    else:
        print_scores(results)
    if not (skip_bad or all(result.is_whole for result in results)):
        raise typer.Exit(SOME_UNREADABLE)


def print_scores(results: Sequence["Evaluation"]) -> None:
    keys = [key for key in COLUMNS if key in results[0].scores]
    rows = [
        (
            result.name,
            *("NA" if result.scores[key] is None else f"{result.scores[key]:.1f}" for key in keys),
            f"{result.min_score:g}",
        )
        for result in results
    ]
    print_table(("", *(COLUMNS[key] for key in keys), "At score"), rows)

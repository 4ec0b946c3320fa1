import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt
from orgatk.errors import SOME_UNREADABLE

log = logging.getLogger(__name__)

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
    from orgatk.cli import destination
    from orgatk.cli.invocation import without_collection
    from orgatk.cli.loading import open_segmenter
    from orgatk.cli.table import print_table
    from orgatk.formats.copies import note_copies
    from orgatk.formats.datasets import read_dataset, read_predictions
    from orgatk.metrics.pairing import scorable
    from orgatk.pipeline import evaluation

    if bool(predictions) == bool(models):
        raise typer.BadParameter("give either PREDICTIONS or --model.")
    with without_collection():
        whole = read_dataset(truth, images)
        found = [read_predictions(predictions, whole)] if predictions else []
    labels = scorable(whole)
    if models or picture:
        labels.require_some_readable()
    if picture:
        destination.checked(picture, {".png"}, [whole])
    for model in [open_segmenter(path, device, diameter) for path in models or ()]:
        found.append(
            evaluation.predictions_to_score(labels, model, min_score, not no_unmix, diameter)
        )
    results = [evaluation.evaluate(labels, each, min_score, severe) for each in found]

    if picture:
        evaluation.write_picture(results, picture)
        note_copies(picture.parent, [picture.name])
        log.info("Wrote %s", picture)
    if as_json:
        print(*(json.dumps(result.scores) for result in results), sep="\n")
    else:
        keys = [key for key in COLUMNS if key in results[0].scores]
        rows = [
            (
                r.name,
                *("NA" if r.scores[k] is None else f"{r.scores[k]:.1f}" for k in keys),
                f"{r.min_score:g}",
            )
            for r in results
        ]
        print_table(("", *(COLUMNS[key] for key in keys), "At score"), rows)
    if not skip_bad and any(len(result.predicted) < len(labels.images) for result in results):
        raise typer.Exit(SOME_UNREADABLE)

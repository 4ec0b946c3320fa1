import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import print_table
from orgatk.errors import SOME_UNREADABLE

if TYPE_CHECKING:
    from orgatk.pipeline.evaluation import Evaluation

SCORE_COLUMNS = {
    "map": "mAP",
    "ap50": "AP50",
    "ap75": "AP75",
    "f1": "F1",
    "dice": "Dice",
    "aji": "AJI",
    "severe_recall": "Severe recall",
    "ap_dsb50": "AP_dsb",
    "sbd": "SBD",
    "link_f1": "Link F1",
    "one_id": "One id",
    "min_score": "At score",
}
ERROR_COLUMNS = {
    "count_difference": "Count diff.",
    "abs_count_difference": "Abs.",
    "count_bias": "Count %",
    "sparse_count_bias": "Sparse %",
    "finds_in_empty": "In empty",
    "area_bias": "Area %",
    "recall_small": "Small",
    "recall_medium": "Medium",
    "recall_large": "Large",
}
LEGEND = """\
Count diff. is found less true, in objects an image, and Abs. is the same without its sign.
Count % and Area % are the errors of the totals, and Sparse % that of the sparsest images' count.
Small (under {small_under_px:.0f} px across), Medium and Large (over {large_over_px:.0f} px) \
are the percent of such objects found."""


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
    per_image: Annotated[
        Path | None,
        opt.path_option("--per-image", "FILE", "Write each image's counts and scores to a CSV."),
    ] = None,
    no_unmix: opt.NoUnmixOpt = False,
    diameter: opt.DiameterOpt = None,
    skip_bad: opt.SkipBadOpt = False,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Score predictions, or a model, against labels.

    Gives mAP, AP50, AP75, F1, Dice, AJI, severe recall, AP_dsb and symmetric best Dice in percent,
    with a row for each model. A second table has the errors in count and area, and the recall of
    small, medium and large objects. Where both sides have tracks, it also gives link F1 and the
    percent of organoids that keep one id. --json adds AP_dsb at each IoU.
    """
    from orgatk.pipeline.evaluation import evaluate_files

    if bool(predictions) == bool(models):
        raise typer.BadParameter("give either PREDICTIONS or --model.")
    results = evaluate_files(
        truth,
        predictions,
        model=models or (),
        min_score=min_score,
        severe=severe,
        picture=picture,
        per_image=per_image,
        no_unmix=no_unmix,
        diameter=diameter,
        device=device,
        images=images,
    )
    if as_json:
        print(*(json.dumps(result.scores) for result in results), sep="\n")
    else:
        print_scores(results)
    if not (skip_bad or all(result.is_whole for result in results)):
        raise typer.Exit(SOME_UNREADABLE)


def print_scores(results: Sequence["Evaluation"]) -> None:
    names = _short_names([result.name for result in results])
    _print_columns(results, names, SCORE_COLUMNS)
    print()
    _print_columns(results, names, ERROR_COLUMNS)
    print()
    print(LEGEND.format(**results[0].scores))


def _print_columns(
    results: Sequence["Evaluation"], names: Sequence[str], columns: Mapping[str, str]
) -> None:
    each = [result.scores | {"min_score": result.min_score} for result in results]
    keys = [key for key in columns if any(key in scores for scores in each)]
    rows = (
        (name, *(_cell(key, scores.get(key)) for key in keys))
        for name, scores in zip(names, each, strict=True)
    )
    print_table(("", *(columns[key] for key in keys)), rows)


def _cell(key: str, value: float | None) -> str:
    if value is None:
        return "NA"
    if key == "min_score":
        return f"{value:g}"
    return f"{value:+.1f}" if key.endswith("_bias") or key == "count_difference" else f"{value:.1f}"


def _short_names(names: Sequence[str]) -> list[str]:
    """Without their folders, unless only those tell them apart."""
    short = [Path(name).name for name in names]
    return short if len(set(short)) == len(set(names)) else list(names)

"""`eval`: score predictions against the truth, and picture them."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orgatk.analysis.overlay import contact_sheet
from orgatk.choices import TAIL_SCORE
from orgatk.curation.points import with_points
from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.errors import OrgatkError
from orgatk.formats import collector, csv_file
from orgatk.formats.datasets import read_dataset, read_predictions
from orgatk.inference.zoom import zoomed
from orgatk.metrics.matching import Comparison
from orgatk.metrics.pairing import pair_images, scorable, warn_of_training_images
from orgatk.metrics.segmentation import score
from orgatk.metrics.tally import IMAGE_COLUMNS, Tally
from orgatk.metrics.tracks import track_scores
from orgatk.models.header import read_card, recorded_model
from orgatk.models.loading import open_segmenter
from orgatk.outputs.atomic import write_whole
from orgatk.outputs.copies import note_copies
from orgatk.pipeline import destination
from orgatk.sources.images import encode_png

if TYPE_CHECKING:
    from orgatk.models.segmenter import Segmenter

log = logging.getLogger(__name__)

RANKED_SCORES = "map", "ap50", "ap75"
UNKNOWN_THRESHOLD = 0.5
PICTURED_IMAGES = 4
VIEW_COLUMNS = "scene", "time", "channel", "plane"


@dataclass(frozen=True)
class Evaluation:
    name: str
    min_score: float
    scores: dict[str, Any]
    """By the keys in docs/scores.md. mAP is None without the low-scoring finds."""
    predicted: dict[Image, Image]
    """By the image of the truth."""
    is_whole: bool
    """False if some images could not be read, and were left out."""
    comparison: Comparison = field(repr=False)

    def per_image(self) -> list[dict[str, Any]]:
        """A row of counts, areas and scores for each image that was scored."""
        rows = Tally(self.comparison, self.min_score).by_image()
        return [
            {"predictions": self.name, "image": image.name, **image.view.record(), **row}
            for image, row in zip(self.predicted, rows, strict=True)
        ]


def evaluate_files(
    truth: Path,
    predictions: Path | None = None,
    *,
    model: Sequence[Path] = (),
    min_score: float | None = None,
    severe: bool = False,
    picture: Path | None = None,
    per_image: Path | None = None,
    no_unmix: bool = False,
    diameter: float | None = None,
    device: str = "auto",
    images: Path | None = None,
) -> list[Evaluation]:
    """One for `predictions`, and one for each model."""
    whole = read_dataset(truth, images)
    found = [read_predictions(predictions, whole)] if predictions else []
    labels = scorable(whole)
    if model or picture:
        labels.require_some_readable()
    if picture:
        destination.check(picture, {".png"}, [whole])
    if per_image:
        destination.check(per_image, {".csv"}, [truth, predictions])
    for segmenter in [open_segmenter(path, device) for path in model]:
        found.append(predictions_to_score(labels, segmenter, min_score, not no_unmix, diameter))
    results = [evaluate(labels, each, min_score, severe) for each in found]
    if picture:
        write_picture(results, picture)
        note_copies(picture.parent, [picture.name])
        log.info("Wrote %s", picture)
    if per_image:
        write_per_image(results, per_image)
        log.info("Wrote %s", per_image)
    return results


def predictions_to_score(
    truth: Dataset,
    model: "Segmenter",
    min_score: float | None,
    unmix: bool,
    diameter: float | None = None,
) -> Dataset:
    """With the low-scoring tail that mAP needs."""
    from orgatk.inference.predict import predict_dataset

    floor = TAIL_SCORE if min_score is None else min(min_score, TAIL_SCORE)
    found = predict_dataset(zoomed(truth, model.card.preprocessing, diameter), model, floor, unmix)
    return replace(found, name=str(model.file.path) if model.file else "the model")


@collector.paused()
def evaluate(
    truth: Dataset, predicted: Dataset, min_score: float | None = None, severe: bool = False
) -> Evaluation:
    """`min_score` defaults to the threshold that the predictions record."""
    if min_score is None:
        min_score = UNKNOWN_THRESHOLD if predicted.threshold is None else predicted.threshold
    elif min_score > (predicted.threshold or 0):
        predicted = _unmended(predicted)
    truth = with_points(truth, predicted.provenance.points)
    pairs = pair_images(truth, predicted)
    with suppress(OrgatkError):  # Predictions can be scored without the model that made them.
        card = read_card(recorded_model(predicted))
        warn_of_training_images(truth, card.trained_on)
    comparison = Comparison.of(pairs)
    if severe:
        comparison = comparison.severe_only()
    if not comparison.wanted.any():
        kind = "severely overlapped objects" if severe else "objects in a readable image"
        raise OrgatkError(f"{truth.name} has no {kind} to score.")
    scores: dict[str, Any] = score(comparison, min_score)
    if not severe:
        tracked = track_scores(pairs, comparison, min_score)
        scores |= {name: share and round(share, 2) for name, share in tracked.items()}
    if _lacks_its_tail(predicted):
        log.warning(
            "%s holds no low-scoring finds, without which mAP would be points too low. "
            "For mAP, give --model, or predict with --min-score %g",
            *(predicted.name, TAIL_SCORE),
        )
        scores |= dict.fromkeys(RANKED_SCORES)
    is_whole = len(pairs) == len(truth.images)
    return Evaluation(predicted.name, min_score, scores, dict(pairs), is_whole, comparison)


def _unmended(predicted: Dataset) -> Dataset:
    """A raised threshold also holds for mended finds, as in `measure`. mAP still needs them."""

    def unmended(instance: Instance) -> Instance:
        point = instance.track
        return replace(instance, track=replace(point, mended=False)) if point else instance

    return predicted.with_images(
        replace(image, instances=tuple(map(unmended, image.instances)))
        for image in predicted.images
    )


def _lacks_its_tail(predicted: Dataset) -> bool:
    if not (predicted.made_with and predicted.threshold):
        return False
    lowest = min((i.confidence for i in predicted.objects), default=0)
    unrecorded = lowest if lowest >= predicted.threshold else 0
    kept_from = predicted.provenance.min_score
    return (unrecorded if kept_from is None else kept_from) > TAIL_SCORE


def write_per_image(evaluations: Sequence[Evaluation], path: Path) -> None:
    rows = [row for each in evaluations for row in each.per_image()]
    axes = [axis for axis in VIEW_COLUMNS if any(axis in row for row in rows)]
    csv_file.write(path, ["predictions", "image", *axes, *IMAGE_COLUMNS], rows)


def write_picture(evaluations: Sequence[Evaluation], path: Path) -> None:
    """The first images of the truth, above each set of predictions for them."""
    scored = [i for i in evaluations[0].predicted if all(i in e.predicted for e in evaluations)]
    shown = scored[:PICTURED_IMAGES]
    rows: list[tuple[str, Sequence[Image]]] = [("truth", shown)]
    for each in evaluations:
        found = Dataset(tuple(each.predicted[image] for image in shown), threshold=each.min_score)
        rows.append((Path(each.name).stem, found.confident().images))
    write_whole(path, encode_png(contact_sheet(rows)))

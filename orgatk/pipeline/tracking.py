"""`track`: one id for each organoid through time."""

import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from orgatk.choices import TAIL_SCORE
from orgatk.curation.series import series_of, with_moments
from orgatk.data.dataset import Dataset, Status
from orgatk.data.tracks import MAX_GAP
from orgatk.errors import OrgatkError, first_few
from orgatk.formats.datasets import read_dataset
from orgatk.pipeline import destination
from orgatk.tracking.tracker import track_dataset

log = logging.getLogger(__name__)


def track(
    found: Path,
    *,
    output: Path,
    pattern: re.Pattern[str] | None = None,
    times: str | None = None,
    interval: str | None = None,
    min_score: float | None = None,
    max_gap: int = MAX_GAP,
    max_shift: float | None = None,
    force: bool = False,
    images: Path | None = None,
) -> Dataset:
    dataset = read_dataset(found, images)
    dataset.require_outlines()
    if dataset.is_shard:
        raise OrgatkError(f"{dataset.name} is one shard. Join them all with `orgatk merge` first.")
    destination.check_dataset(output, [found], [dataset], force)
    # The finds under a raised threshold stay, since they may mend tracks.
    dataset = replace(dataset, threshold=dataset.at_threshold(min_score).threshold)
    tracked = track_dataset(with_moments(dataset, pattern, times, interval), max_gap, max_shift)
    _describe(tracked)
    destination.emit(tracked, output, tracked.provenance.seed)
    return tracked


def _describe(dataset: Dataset) -> None:
    series, whole = series_of(dataset), 0
    for images in series.values():
        lengths = Counter(i.track.id for image in images for i in image.objects if i.track)
        frames = sum(image.is_outlined for image in images)
        whole += sum(length == frames for length in lengths.values())
    points = [instance.track for instance in dataset.objects if instance.track]
    log.info(
        "%d tracks in %d series, of which %d are in every frame. %d low-scoring finds mend them",
        *(len({point.id for point in points}), len(series), whole),
        sum(point.mended for point in points),
    )
    if bare := dataset.with_status(Status.UNLABELED, Status.UNANNOTATED).images:
        names = first_few([image.title for image in bare])
        log.warning("%d images have no outlines, and are stepped over: %s", len(bare), names)
    if dataset.threshold and (dataset.provenance.min_score or 0) >= dataset.threshold:
        log.info(
            "%s holds no low-scoring finds. To mend tracks with them, predict with --min-score %g",
            *(dataset.name, TAIL_SCORE),
        )

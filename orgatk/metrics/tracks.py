"""How well predicted tracks follow the true ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from orgatk.data.dataset import Image, Instance
from orgatk.metrics.matching import HIT_IOU, Comparison

TRACK_COLUMNS = {"link_f1": "Link F1", "one_id": "One id"}


def track_scores(
    pairs: Sequence[tuple[Image, Image]], comparison: Comparison, min_score: float
) -> dict[str, float | None]:
    """In percent, or nothing unless both sides have tracks and one has times.

    Both scores look only at the finds that match a true organoid, since F1 judges detection.
    A link joins two such finds that follow one another on a track, also across a gap. An organoid
    has one id if all its finds are on one track, on which no other organoid's are.

    Args:
        pairs: Each image of the truth beside its predictions, from which `comparison` was made.
    """
    found, true = comparison.found.instances, comparison.true.instances
    moments = [ours.moment or theirs.moment for ours, theirs in pairs]
    if not (any(moments) and any(i.track for i in found) and any(i.track for i in true)):
        return {}
    counts = np.array([instance.counts_at(min_score) for instance in found], bool)
    links = comparison.links
    hits = links[counts[links.rows] & (links.iou >= HIT_IOU)].greedy()
    images = comparison.true.images[hits.columns].tolist()
    matches = sorted(
        (moment, row, column)
        for image, row, column in zip(
            images, hits.rows.tolist(), hits.columns.tolist(), strict=True
        )
        if (moment := moments[image]) and true[column].track
    )
    ours = _tracks((moment.series, true[column]) for moment, _, column in matches)
    theirs = _tracks((moment.series, found[row]) for moment, row, _ in matches)
    wanted, made = ({link for track in each for link in pairwise(track)} for each in (ours, theirs))
    lasting = {track for track in ours if len(track) > 1}
    if not lasting:
        return dict.fromkeys(TRACK_COLUMNS)
    return {
        "link_f1": 200 * len(wanted & made) / (len(wanted) + len(made)),
        "one_id": 100 * len(lasting & theirs) / len(lasting),
    }


def _tracks(points: Iterable[tuple[str, Instance]]) -> set[tuple[int, ...]]:
    """Each track as the places of its points in the list. Other tools number each series anew."""
    tracks = defaultdict(list)
    for place, (series, instance) in enumerate(points):
        if instance.track:
            tracks[series, instance.track.id].append(place)
    return set(map(tuple, tracks.values()))

"""Tracks for a whole data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orgatk.curation.series import series_of, with_moments
from orgatk.data.dataset import Dataset, Image
from orgatk.data.tracks import MAX_GAP, TrackPoint
from orgatk.tracking.events import mark_events
from orgatk.tracking.frames import NO_TRACK, Frame, Waiting
from orgatk.tracking.linking import Step, best_links, candidates, measure_step
from orgatk.tracking.mending import mend


def track_dataset(
    dataset: Dataset, max_gap: int = MAX_GAP, max_shift: float | None = None
) -> Dataset:
    """Gives each organoid one track through its series. Only the outlines are used.

    Finds under the data set's threshold get no track, unless they mend one. Images with no
    outlines, such as unreadable ones, are stepped over.

    Args:
        dataset: With a moment for each image, as from `with_moments`.
        max_gap: The most frames in a row in which an organoid may be missing.
        max_shift: The farthest that the plate may move between frames, in pixels. Without it, a
            third of the field's longer side.
    """
    dataset, first_id = with_moments(dataset), 1
    tracked: dict[Image, Image] = {}
    for images in series_of(dataset).values():
        frames = [Frame.of(image, dataset.threshold or 0) for image in images if image.is_outlined]
        if not frames:
            continue
        steps, count = _link(frames, max_gap, max_shift)
        mend(frames, steps, max_gap)
        mark_events(frames, steps)
        tracked |= {frame.image: _with_tracks(frame, first_id) for frame in frames}
        first_id += count
    return dataset.with_images(tracked.get(image, image) for image in dataset.images)


def _link(frames: Sequence[Frame], max_gap: int, max_shift: float | None) -> tuple[list[Step], int]:
    """Puts every sure find on a track. Gives the steps between frames, and how many tracks."""
    count = _start_tracks(frames[0], 0)
    steps, waiting = [], Waiting.seen_in(frames[0])
    for frame in frames[1:]:
        sure = np.flatnonzero(frame.sure)
        found = frame.spots[sure]
        farthest = (
            max(frame.image.height, frame.image.width) / 3 if max_shift is None else max_shift
        )
        steps.append(measure_step(waiting.spots, found, frame.area, farthest))
        waiting = waiting.moved_by(steps[-1])
        pairs = candidates(waiting.spots, found, len(found) / frame.area)
        chosen = best_links(pairs, waiting.missed[pairs.rows])
        frame.tracks[sure[pairs.columns[chosen]]] = waiting.tracks[pairs.rows[chosen]]
        count = _start_tracks(frame, count)
        waiting = waiting.after(frame, max_gap)
    return steps, count


def _start_tracks(frame: Frame, count: int) -> int:
    new = np.flatnonzero(frame.sure & (frame.tracks == NO_TRACK))
    frame.tracks[new] = count + np.arange(len(new))
    return count + len(new)


def _with_tracks(frame: Frame, first_id: int) -> Image:
    points = {
        instance: TrackPoint(first_id + track, not sure, tuple(sorted(frame.events.get(index, ()))))
        for index, (instance, track, sure) in enumerate(
            zip(frame.objects, frame.tracks.tolist(), frame.sure.tolist(), strict=True)
        )
        if track != NO_TRACK
    }
    instances = (replace(each, track=points.get(each)) for each in frame.image.instances)
    return replace(frame.image, instances=tuple(instances))

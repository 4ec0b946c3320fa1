"""Which images show the same field, and when."""

import logging
import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from orgatk.curation.fields import STACK_AXES, fields_of
from orgatk.curation.times import Timeline, read_interval, read_stamps, read_times
from orgatk.data.dataset import Dataset, Image
from orgatk.data.tracks import Moment
from orgatk.errors import OrgatkError, UnreadableImageError, first_few

log = logging.getLogger(__name__)

EXAMPLE = r"'(?P<well>[A-P]\d+)_t(?P<time>\d+)'"


def has_time(dataset: Dataset, pattern: re.Pattern[str] | None = None) -> bool:
    """Whether the data set, its image files or the pattern say when each image was taken."""
    return (
        _has_moments(dataset)
        or _names_time(pattern_for(dataset, pattern))
        or any(image.view.time for image in dataset.images)
    )


def with_moments(
    dataset: Dataset,
    pattern: re.Pattern[str] | None = None,
    times: str | None = None,
    interval: str | None = None,
) -> Dataset:
    """Gives each image its series and time. The images stay in their order.

    Args:
        pattern: Its group `time` is the time, and its other groups name the series. Without it,
            the one that the data set records. With no such group, time is the files' own axis.
        times: The real time of each time point, such as `0,24,72h`.
        interval: The real time from one to the next, such as `10min`.
    """
    if times and interval:
        raise OrgatkError("Give --times or --interval, not both.")
    if not has_time(dataset, pattern) or not dataset.images:
        raise OrgatkError(
            f"{dataset.name} does not say when its images were taken. Give --pattern with a group "
            f"for the time, such as {EXAMPLE}."
        )
    pattern = pattern_for(dataset, pattern)
    series, timeline = _series_and_times(dataset, pattern)
    if times:
        timeline = _at_times(timeline, times, dataset.name)
    elif interval:
        timeline = _at_interval(timeline, interval)
    moments = list(map(Moment, series, timeline.values))
    _check(dataset, moments)
    images = (replace(i, moment=moment) for i, moment in zip(dataset.images, moments, strict=True))
    return dataset.with_images(images).with_provenance(
        pattern=pattern.pattern if pattern else None, time_unit=timeline.unit
    )


def series_of(dataset: Dataset) -> dict[str, list[Image]]:
    """Each series' images in order of time. Those with no moment are left out."""
    timed = [(image.moment, image) for image in dataset.images if image.moment]
    series = defaultdict(list)
    for moment, image in sorted(timed, key=lambda pair: pair[0]):
        series[moment.series].append(image)
    return dict(series)


def _has_moments(dataset: Dataset) -> bool:
    return bool(dataset.images) and all(image.moment for image in dataset.images)


def pattern_for(dataset: Dataset, given: re.Pattern[str] | None) -> re.Pattern[str] | None:
    """The one that is given, or else the one that the data set records."""
    recorded = dataset.provenance.pattern
    try:
        return given or (re.compile(recorded) if recorded else None)
    except re.error as error:
        raise OrgatkError(
            f"{dataset.name} records a broken pattern ({error}). Give --pattern."
        ) from None


def _names_time(pattern: re.Pattern[str] | None) -> bool:
    return pattern is not None and "time" in pattern.groupindex


def _series_and_times(
    dataset: Dataset, pattern: re.Pattern[str] | None
) -> tuple[list[str], Timeline]:
    images, recorded = dataset.images, dataset.provenance
    is_new = pattern and pattern.pattern != recorded.pattern and _names_time(pattern)
    if _has_moments(dataset) and not is_new:
        moments = [image.moment for image in images if image.moment]
        return [m.series for m in moments], Timeline([m.time for m in moments], recorded.time_unit)
    if pattern and _names_time(pattern):
        stamps = [fields["time"] for fields in fields_of(images, pattern)]
        timeline = read_stamps(stamps, [image.name for image in images])
        names = _series_names(images, pattern, timeline.values)
    else:
        names, timeline = [image.name for image in images], _axis_times(images)
    scenes = (image.view.scene for image in images)
    return [
        name if scene is None else f"{name} scene {scene}"
        for name, scene in zip(names, scenes, strict=True)
    ], timeline


def _series_names(
    images: Sequence[Image], pattern: re.Pattern[str], times: Sequence[float]
) -> list[str]:
    """The folders, and then the pattern's other groups or else the file's name without its time.

    Groups come first because microscopes put more that changes, such as a clock, in a name.
    """
    folders, stems = [], []
    for image in images:
        match = pattern.search(image.name)
        assert match
        timeless = f"{image.name[: match.start('time')]}*{image.name[match.end('time') :]}"
        folder, file = posixpath.split(timeless)
        axes = ("time", *STACK_AXES) if image.view.files else ("time",)
        groups = [text for group, text in match.groupdict("").items() if group not in axes]
        folders.append([part for part in folder.split("/") if part not in ("", *groups)])
        stems.append(" ".join(groups) if groups else posixpath.splitext(file)[0])
    idle = _idle_levels(folders, times)
    return [
        "/".join([*(part for level, part in enumerate(parts) if level not in idle), stem])
        for parts, stem in zip(folders, stems, strict=True)
    ]


def _idle_levels(folders: Sequence[list[str]], times: Sequence[float]) -> set[int]:
    """The depths at which all share one folder, or each holds one time, as monday/ does."""
    held = defaultdict(set)
    for parts, time in zip(folders, times, strict=True):
        for level, part in enumerate(parts):
            held[level, part].add(time)
    lasting = {level for (level, _), each in held.items() if len(each) > 1}
    levels = Counter(level for level, _ in held)
    return {level for level, count in levels.items() if count == 1 or level not in lasting}


def _axis_times(images: Sequence[Image]) -> Timeline:
    """In real units only where every file states its interval."""
    frames = [float(image.view.time or 0) for image in images]
    files = {image.name: image for image in images if image.view.time}
    intervals = {name: seconds for name, image in files.items() if (seconds := _interval(image))}
    if len(intervals) < len(files):
        return Timeline(frames)
    return Timeline.of_seconds(
        [frame * intervals.get(image.name, 0) for frame, image in zip(frames, images, strict=True)]
    )


def _interval(image: Image) -> float | None:
    try:
        return image.pixels.interval() if image.pixels else None
    except UnreadableImageError:
        return None


def _at_times(timeline: Timeline, text: str, name: str) -> Timeline:
    given, points = read_times(text), sorted(set(timeline.values))
    if len(given.values) != len(points):
        raise OrgatkError(
            f"--times lists {len(given.values)} times, but {name} has {len(points)} time points "
            f"({first_few([f'{point:g}' for point in points])}). Give one for each."
        )
    real = dict(zip(points, given.values, strict=True))
    return Timeline([real[value] for value in timeline.values], given.unit)


def _at_interval(timeline: Timeline, text: str) -> Timeline:
    """From 0 at the first time point. A frame number that is skipped leaves a gap."""
    length, unit = read_interval(text)
    points = sorted(set(timeline.values))
    steps = list(range(len(points)))
    if timeline.unit is None and all(float(point).is_integer() for point in points):
        offsets = [int(point - points[0]) for point in points]
        stride = math.gcd(*offsets) or 1
        steps = [offset // stride for offset in offsets]
    real = {point: round(step * length, 9) for point, step in zip(points, steps, strict=True)}
    return Timeline([real[value] for value in timeline.values], unit)


def _check(dataset: Dataset, moments: Sequence[Moment]) -> None:
    if len({moment.time for moment in moments}) == 1:
        raise OrgatkError(
            f"{dataset.name} has a single time point, and a time-lapse needs two or more. Add the "
            "other images, or check which part of the names --pattern takes for the time."
        )
    seen: dict[Moment, Image] = {}
    for image, moment in zip(dataset.images, moments, strict=True):
        if (other := seen.setdefault(moment, image)) is image:
            continue
        if other.name == image.name and other.view.time != image.view.time:
            raise OrgatkError(
                f"{image.name} has a time axis of its own, and --pattern gives it one time. Give a "
                "--pattern with no group for the time."
            )
        raise OrgatkError(
            f"{other.title} and {image.title} are both {moment.series} at time {moment.time:g}. "
            "Remove one, or give --pattern a group for what tells them apart, such as "
            r"(?P<field>\d+)."
        )
    lengths = Counter(moment.series for moment in moments)
    single = [series for series, length in lengths.items() if length == 1]
    if len(single) == len(lengths):
        raise OrgatkError(
            f"Each field of {dataset.name} has a single time point ({first_few(single)}). Give "
            f"--pattern groups for the time and for what names a field, such as {EXAMPLE}."
        )
    if single:
        log.warning("These have a single time point: %s", first_few(single))

"""Times as file names and options spell them."""

import itertools
import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from orgatk.errors import OrgatkError

SECONDS = {"d": 86400, "h": 3600, "min": 60, "s": 1}
_SPELLINGS = {
    "d": "days?|d",
    "h": "hours?|hrs?|h",
    "min": "minutes?|mins?|m",
    "s": "seconds?|secs?|s",
}
_NUMBER = r"\d+(?:\.\d+)?"
_FRAME = re.compile(rf"[a-z_ ]*(-?{_NUMBER})")
_DAY = re.compile(rf"(?:day|d)[-_ ]?({_NUMBER})")
_DURATION = re.compile(
    "".join(rf"(?:(?P<{unit}>{_NUMBER}) ?(?:{word})[-_ ]?)?" for unit, word in _SPELLINGS.items())
)
_DATE = re.compile(
    r"((?:19|20)\d\d)[-_./y]?(\d\d)[-_./m]?(\d\d)d?"
    r"(?:[-_ t/]?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)s?|m)?)?"
)


class Timeline(NamedTuple):
    values: list[float]
    unit: str | None = None
    """With none, the values count frames."""

    @classmethod
    def of_seconds(cls, seconds: Sequence[float]) -> "Timeline":
        """In the unit that a person would choose for so long an experiment."""
        span = max(seconds) - min(seconds)
        unit = "h" if span >= 3 * SECONDS["h"] else "min" if span >= 3 * SECONDS["min"] else "s"
        if span and not any(each % SECONDS["d"] for each in seconds):
            unit = "d"
        return cls([round(each / SECONDS[unit], 9) for each in seconds], unit)


def read_stamps(stamps: Sequence[str], names: Sequence[str]) -> Timeline:
    """Frame numbers such as `07`, durations such as `02d04h30m`, or dates, all of one kind."""
    texts = [stamp.strip().lower() for stamp in stamps]
    if len(dates := [date for text in texts if (date := _date(text))]) == len(texts):
        start = min(dates)
        return Timeline.of_seconds([(date - start).total_seconds() for date in dates])
    durations = [_duration(text) for text in texts]
    if len(known := [each for each in durations if each]) == len(texts):
        if len(units := {unit for _, unit in known}) == 1 and None not in units:
            return Timeline([seconds / SECONDS[str(unit)] for seconds, unit in known], *units)
        return Timeline.of_seconds([seconds for seconds, _ in known])
    frames = []
    for stamp, text, name in zip(stamps, texts, names, strict=True):
        if not (match := _FRAME.fullmatch(text)):
            raise OrgatkError(
                f"{name}: --pattern takes {stamp!r} for its time. The times must all be numbers, "
                "all durations such as 02d04h30m, or all dates such as 2025-03-01_1430."
            )
        frames.append(float(match[1]))
    return Timeline(frames)


def read_times(text: str) -> Timeline:
    """A list such as `0,24,72h`. Its last unit also serves the numbers that have none."""
    problem = OrgatkError(f"--times {text} must be a list of rising times, such as 0,24,72h.")
    words = [word.strip().lower() for word in text.split(",")]
    durations = [_duration(word) for word in words]
    unit = next((each[1] or "h" for each in reversed(durations) if each), None)
    values = []
    for word, duration in zip(words, durations, strict=True):
        if duration and unit:
            values.append(duration[0] / SECONDS[unit])
        elif re.fullmatch(f"-?{_NUMBER}", word):
            values.append(float(word))
        else:
            raise problem
    if any(later <= earlier for earlier, later in itertools.pairwise(values)):
        raise problem
    return Timeline(values, unit)


def read_interval(text: str) -> tuple[float, str]:
    """A length of time such as `10min`, and its unit."""
    duration = _duration(text.strip().lower())
    if not duration or not duration[0]:
        raise OrgatkError(f"--interval {text} must be a time in s, min, h or d, such as 10min.")
    unit = duration[1] or "h"
    return duration[0] / SECONDS[unit], unit


def _duration(text: str) -> tuple[float, str | None] | None:
    """Its seconds, and its unit if it names only one."""
    if day := _DAY.fullmatch(text):
        return float(day[1]) * SECONDS["d"], "d"
    if not text or not (match := _DURATION.fullmatch(text)):
        return None
    parts = {unit: float(number) for unit, number in match.groupdict().items() if number}
    seconds = sum(number * SECONDS[unit] for unit, number in parts.items())
    return seconds, next(iter(parts)) if len(parts) == 1 else None


def _date(text: str) -> datetime | None:
    if not (match := _DATE.fullmatch(text)):
        return None
    year, month, day, hour, minute, second = map(int, match.groups("0"))
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None

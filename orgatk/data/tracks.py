"""An image's place in a time-lapse, and an object's place in a track."""

from dataclasses import dataclass
from typing import Any, ClassVar

MAX_GAP = 5
"""The most frames in a row in which a tracked organoid may be missing, unless the user says."""


@dataclass(frozen=True, order=True)
class Moment:
    KEYS: ClassVar = frozenset({"series", "time"})

    series: str
    """Names the field. Images that differ only in their time share it."""
    time: float
    """In the data set's time unit."""

    @classmethod
    def parse(cls, entry: dict[str, Any]) -> "Moment":
        return cls(str(entry["series"]), float(entry["time"]))

    def record(self) -> dict[str, Any]:
        return {"series": self.series, "time": self.time}


@dataclass(frozen=True, slots=True)
class TrackPoint:
    KEYS: ClassVar = frozenset({"track_id", "mended", "events"})

    id: int
    mended: bool = False
    """It scores under the threshold, and counts only because it continues a sure track."""
    events: tuple[str, ...] = ()
    """What happens to the track here."""

    @classmethod
    def parse(cls, annotation: dict[str, Any]) -> "TrackPoint":
        events = tuple(map(str, annotation.get("events", ())))
        return cls(int(annotation["track_id"]), bool(annotation.get("mended")), events)

    def record(self) -> dict[str, Any]:
        marks = {"mended": self.mended, "events": list(self.events)}
        return {"track_id": self.id} | {key: mark for key, mark in marks.items() if mark}

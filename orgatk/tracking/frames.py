"""The frames of one series, and the tracks that are waiting for the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from orgatk.data.dataset import Image, Instance
from orgatk.tracking.linking import Step
from orgatk.tracking.spots import Spots

NO_TRACK = -1


@dataclass
class Frame:
    image: Image
    sure: np.ndarray
    """Which of the image's objects score at least the threshold."""
    spots: Spots
    tracks: np.ndarray
    """Each object's, counted from 0 in the series."""
    events: dict[int, set[str]] = field(default_factory=dict)
    """By the object's index."""

    @classmethod
    def of(cls, image: Image, threshold: float) -> "Frame":
        objects = image.objects
        sure = np.array([instance.confidence >= threshold for instance in objects], bool)
        spots = Spots.of([instance.mask for instance in objects], image.height, image.width)
        return cls(image, sure, spots, np.full(len(objects), NO_TRACK))

    @property
    def objects(self) -> list[Instance]:
        return self.image.objects

    @property
    def area(self) -> int:
        return self.image.height * self.image.width

    @property
    def tracked(self) -> np.ndarray:
        """The indices of the objects that are on a track."""
        return np.flatnonzero(self.tracks != NO_TRACK)

    def margins(self, places: np.ndarray) -> np.ndarray:
        """How far inside the field each place is."""
        x, y = places.real, places.imag
        return np.minimum(np.minimum(x, self.image.width - x), np.minimum(y, self.image.height - y))


class Waiting(NamedTuple):
    """Tracks as they are expected to look in the frame at hand."""

    tracks: np.ndarray
    spots: Spots
    missed: np.ndarray
    """The frames since each was last seen."""

    @classmethod
    def seen_in(cls, frame: Frame) -> "Waiting":
        seen = frame.tracked
        return cls(frame.tracks[seen], frame.spots[seen], np.zeros(len(seen), int))

    def moved_by(self, step: Step) -> "Waiting":
        return self._replace(spots=step.expected(self.spots))

    def only(self, index: np.ndarray) -> "Waiting":
        return Waiting(self.tracks[index], self.spots[index], self.missed[index])

    def absent_from(self, frame: Frame) -> "Waiting":
        return self.only(~np.isin(self.tracks, frame.tracks))

    def after(self, frame: Frame, max_gap: int) -> "Waiting":
        """Those in the frame, and those that have not been missing for too long."""
        seen, absent = Waiting.seen_in(frame), self.absent_from(frame)
        absent = absent.only(absent.missed < max_gap)
        return Waiting(
            np.concatenate([seen.tracks, absent.tracks]),
            seen.spots + absent.spots,
            np.concatenate([seen.missed, absent.missed + 1]),
        )


def both_ways(
    frames: Sequence[Frame], steps: Sequence[Step]
) -> Iterator[tuple[Sequence[Frame], Sequence[Step]]]:
    """The series as it is, and then with time running backwards."""
    yield frames, steps
    yield frames[::-1], [step.reversed() for step in reversed(steps)]

"""What made a data set, and with which settings."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from orgatk.choices import Strategy
from orgatk.data.appearance import Sketching


@dataclass(frozen=True)
class ModelReference:
    path: Path
    sha256: str


class ShardRecord(NamedTuple):
    number: int
    total: int
    work: str
    """A digest of the settings."""
    images: str
    """A digest of the whole data set's names."""
    first_new_id: int
    """Lower ids than this are the input's own."""

    @classmethod
    def parse(cls, record: dict[str, Any]) -> "ShardRecord":
        number, total, first = (int(record[key]) for key in ("number", "count", "first_new_id"))
        return cls(number, total, record["work"], record["images"], first)

    def record(self) -> dict[str, Any]:
        return {"count" if key == "total" else key: v for key, v in self._asdict().items()}


@dataclass(frozen=True)
class Provenance:
    command: str | None = None
    seed: int | None = None
    simulated: bool | None = None
    shard: ShardRecord | None = None
    diameter: float | None = None
    """That of the median object in pixels, as it was given or worked out for prediction."""
    min_score: float | None = None
    """The lowest score that prediction kept."""
    points: str | None = None
    """The category that gave the model its reference points."""
    pattern: str | None = None
    """The regular expression that names each path's well, time and other fields."""
    time_unit: str | None = None
    """That of the images' moments. With none, they count frames."""
    strategy: Strategy | None = None
    """Which instance augmentations moved the outlines."""
    sketches: Sketching | None = None
    """That of a file from `contours`."""
    drawn_from: Sketching | None = None
    """That of the generator which drew the images."""

    @classmethod
    def parse(cls, record: dict[str, Any]) -> "Provenance":
        stated = (key for key in _PARSERS if record.get(key) is not None)
        return cls(**{key: _PARSERS[key](record[key]) for key in stated})

    def record(self) -> dict[str, Any]:
        return {
            key: value.record() if isinstance(value, ShardRecord | Sketching) else value
            for key, value in vars(self).items()
            if value is not None
        }


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "command": str,
    "seed": int,
    "simulated": bool,
    "shard": ShardRecord.parse,
    "diameter": float,
    "min_score": float,
    "points": str,
    "pattern": str,
    "time_unit": str,
    "strategy": str,
    "sketches": Sketching.parse,
    "drawn_from": Sketching.parse,
}

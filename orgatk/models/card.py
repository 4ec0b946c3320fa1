"""All that using a model needs beside its network, and what it was trained on."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from orgatk.choices import PresetName
from orgatk.data.dataset import Category
from orgatk.imaging.preprocessing import Preprocessing


@dataclass(frozen=True)
class TrainingRecord:
    preset: PresetName = "default"
    seed: int | None = None
    steps: int = 0
    images: Mapping[str, int] | None = None
    """How many were real, pseudo-labelled and synthetic."""
    relabeled: int | None = None
    """How many images the EMA teacher labelled afresh."""
    training_scores: Mapping[str, float] | None = None
    validation_scores: Mapping[str, float] | None = None
    validation_error: float | None = None
    """A generator's, in shading."""
    chosen: Literal["student", "teacher"] | None = None
    command: str | None = None
    work: str | None = None
    """A digest of the inputs and settings."""

    @classmethod
    def parse(cls, record: dict[str, Any]) -> "TrainingRecord":
        return cls(**{each.name: record[each.name] for each in fields(cls) if each.name in record})

    def record(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Card:
    categories: tuple[Category, ...]
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    threshold: float = 0.5
    nested_power: float = 1
    """The score of a find that lies inside a surer one is raised to this."""
    pseudo_threshold: float | None = None
    points: str | None = None
    """The category that gave the reference points."""
    trained_on: tuple[str, ...] = field(default=(), repr=False)
    """The footprints of the images, as text."""
    pseudo_labeled: tuple[str, ...] = field(default=(), repr=False)
    """Those of them that it has seen no true labels for."""
    training: TrainingRecord = TrainingRecord()

    @classmethod
    def parse(cls, header: dict[str, Any]) -> "Card":
        card = as_tuples(header["card"])
        card["categories"] = tuple(Category(*entry) for entry in card["categories"])
        card["preprocessing"] = Preprocessing(**card.pop("framing"))
        return cls(**card, training=TrainingRecord.parse(header["notes"]))

    def record(self) -> dict[str, Any]:
        """Its parts of a model file's header."""
        card = asdict(self) | {"categories": [(c.id, c.name) for c in self.categories]}
        card["framing"] = card.pop("preprocessing")
        del card["training"]
        return {"card": card, "notes": self.training.record()}


def as_tuples(value: Any) -> Any:
    """JSON's lists as the tuples that frozen dataclasses hold."""
    if isinstance(value, dict):
        return {key: as_tuples(item) for key, item in value.items()}
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value

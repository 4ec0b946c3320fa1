"""How an object looks, as far as the generator is told."""

from typing import Any, NamedTuple

from orgatk.choices import Style


class Appearance(NamedTuple):
    transparency: float
    focus: float


class Sketching(NamedTuple):
    """How outlines become the generator's input."""

    style: Style
    thresholds: Appearance
    """These divide objects into the four classes of contour."""

    @classmethod
    def parse(cls, record: dict[str, Any]) -> "Sketching":
        return cls(record["style"], Appearance(**record["thresholds"]))

    def record(self) -> dict[str, Any]:
        return {"style": self.style, "thresholds": self.thresholds._asdict()}

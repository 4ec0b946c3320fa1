"""Which 2D picture of an image file is meant."""

from dataclasses import asdict, dataclass, replace
from typing import Any

PROJECTIONS = "min", "max", "focus"


@dataclass(frozen=True)
class View:
    channel: int | None = None
    plane: int | str | None = None
    """An index from 0, or one of the projections."""
    upright: bool = False
    """Turned as its EXIF data says, which LabelMe does and the other tools do not."""
    scene: int | None = None
    time: int | None = None
    """Indices from 0, where the file has several."""

    def __post_init__(self) -> None:
        for name, value, words in ("channel", self.channel, ()), ("plane", self.plane, PROJECTIONS):
            if not (value is None or value in words or (isinstance(value, int) and value >= 0)):
                raise ValueError(f"{value!r} is not a {name}")

    @classmethod
    def parse(cls, record: dict[str, Any]) -> "View":
        return cls(**record)

    @property
    def key(self) -> tuple[object, ...]:
        """What tells it from the other pictures of its file."""
        return self.channel, self.plane, self.scene, self.time

    def overridden_by(self, asked: "View") -> "View":
        """With the channel and plane that the user has asked for, if they have."""
        return self if asked == WHOLE else replace(self, channel=asked.channel, plane=asked.plane)

    def record(self) -> dict[str, Any]:
        return {key: v for key, v in asdict(self).items() if v is not None and v is not False}


WHOLE = View()

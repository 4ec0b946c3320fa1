"""Which 2D picture of an image file is meant."""

from dataclasses import asdict, dataclass
from typing import Any

PROJECTIONS = "min", "max", "focus"


@dataclass(frozen=True)
class View:
    channel: int | None = None
    plane: int | str | None = None
    """An index from 0, or one of the projections."""
    upright: bool = False
    """Turned as its EXIF data says, which LabelMe does and the other tools do not."""

    def __post_init__(self) -> None:
        for name, value, words in ("channel", self.channel, ()), ("plane", self.plane, PROJECTIONS):
            if not (value is None or value in words or (isinstance(value, int) and value >= 0)):
                raise ValueError(f"{value!r} is not a {name}")

    def record(self) -> dict[str, Any]:
        return {key: v for key, v in asdict(self).items() if v is not None and v is not False}


WHOLE = View()

"""What every labelling tool's file comes down to: outlines on one image."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orgatk.data.dataset import ORGANOID
from orgatk.data.mask import Mask

Size = tuple[int, int]
"""Height and width."""
IGNORE = "__ignore__"


@dataclass(frozen=True)
class Outline:
    mask: Mask
    category: str = ORGANOID.name
    id: int | None = None
    crowd: bool = False
    plane: int | None = None

    @property
    def label(self) -> str:
        """For the tools that have no crowds."""
        return IGNORE if self.crowd else self.category


@dataclass
class Sheet:
    """A file that has been read. Many give no size, so outlines are drawn once that is known."""

    path: Path
    draw: Callable[[Size], Iterable[Outline]]
    size: Size | None = None
    image_name: str | None = None
    """From the file's own folder."""
    image_data: bytes | None = None
    upright: bool = False
    partial: bool = False
    """It may be one of several files that each hold one object of an image."""
    stamp: str | None = None
    """What an export left in it, if that has survived."""
    left_out: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Draft:
    """A file to be written."""

    outlines: Sequence[Outline]
    size: Size
    image_name: str
    categories: Sequence[str]
    stamp: str


def whole_number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None


def joined(parts: Iterable[tuple[object, Outline]]) -> list[Outline]:
    """Outlines with the same key and category are one object. A key of None stands alone."""
    groups: dict[object, list[Outline]] = {}
    for key, outline in parts:
        alone = key in (None, "")
        groups.setdefault(object() if alone else (str(key), outline.category), []).append(outline)
    return [
        Outline(
            Mask.union([part.mask for part in group]),
            group[0].category,
            group[0].id,
            any(part.crowd for part in group),
        )
        for group in groups.values()
    ]

"""What every labelling tool's file comes down to: outlines on one image."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from orgatk.data.dataset import ORGANOID, category_key
from orgatk.data.mask import Mask

Size = tuple[int, int]
"""Height and width."""
IGNORE = "__ignore__"
ALL_FORMATS = "JPEG", "PNG", "TIFF"
FEWEST_TELLING_CORNERS = 6


@dataclass(frozen=True)
class Outline:
    mask: Mask
    category: str | None = None
    """None where the tool gave it no class."""
    id: int | None = None
    crowd: bool = False
    plane: int | None = None
    channel: int | None = None
    time: int | None = None
    position: int | None = None
    """Its page in a stack, counted from 0, which may be a plane, a channel or a time point."""

    @property
    def label(self) -> str:
        """For the tools that have no crowds."""
        return IGNORE if self.crowd else self.category or ORGANOID.name


@dataclass
class Sheet:
    """A file that has been read. Many give no size, so outlines are drawn once that is known."""

    path: Path
    draw: Callable[[Size], Iterable[Outline]]
    size: Size | None = None
    image_name: str | None = None
    """From the file's own folder."""
    image_data: bytes | None = None
    turns: Collection[str] = ()
    """The image formats whose orientation tag the tool obeys."""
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


class Piece(NamedTuple):
    """One polygon of a group. A group of None stands alone."""

    group: object
    outline: Outline
    corners: int


def joined(pieces: Iterable[Piece], in_pieces: Collection[int] | None) -> list[Outline]:
    """Pieces of one group and category are one object, unless one is a copy of another.

    Tools keep a group when its polygon is copied. An export's note lists the groups that it wrote
    `in_pieces`. With no note, a copy is known by its likeness.
    """
    objects: list[list[Piece]] = []
    groups: dict[object, list[list[Piece]]] = {}
    for piece in pieces:
        key = str(piece.group), category_key(piece.outline.label)
        earlier = groups.setdefault(key, []) if piece.group not in (None, "") else []
        if in_pieces is None:
            alone = any(_is_copy(piece, other) for parts in earlier for other in parts)
        else:
            alone = piece.outline.id not in in_pieces
        if earlier and not alone:
            earlier[0].append(piece)
        else:
            objects.append([piece])
            earlier.append(objects[-1])
    return [
        replace(
            parts[0].outline,
            mask=Mask.union([part.outline.mask for part in parts]),
            crowd=any(part.outline.crowd for part in parts),
        )
        for parts in objects
    ]


def _is_copy(piece: Piece, other: Piece) -> bool:
    """Moved, and perhaps with some corners dragged."""
    smaller, larger = sorted((piece.outline.mask.area, other.outline.mask.area))
    same_corners = piece.corners == other.corners >= FEWEST_TELLING_CORNERS
    same_box = piece.outline.mask.shape == other.outline.mask.shape
    return (same_corners and 2 * smaller > larger) or (same_box and 0.95 * larger <= smaller > 50)

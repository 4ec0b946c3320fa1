"""The note that an export leaves in each file, by which unedited predictions are known again."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from orgatk.data.view import View
from orgatk.formats import collector
from orgatk.formats.tools.sheet import Outline

MOST_SCORES = 2500
"""ISAT keeps 32,767 characters of a note. Beyond this many scores, their mean is kept."""


@dataclass(frozen=True)
class Stamp:
    image: str
    root: str | None
    """The folder of `image`, from that of the file that holds this note."""
    size: list[int]
    view: dict
    predicted: bool
    digest: str
    scores: list[float]
    """In the order that `in_order` gives."""
    fingerprint: str | None = None
    reduced: bool = False
    """The copy has 8 bits, and the original more."""
    in_pieces: list[int] | None = None
    """The ids of the objects that are written as several polygons."""

    @classmethod
    def read(cls, text: object) -> "Stamp | None":
        """The same place may hold the user's own words, instead or after."""
        if not (isinstance(text, str) and text.startswith('{"orgatk"')):
            return None
        if "}}" not in text:  # ISAT has cut it short, among the scores of format 1.
            text = text.rpartition(",")[0] + "]}}"
        return cls(**json.JSONDecoder().raw_decode(text)[0]["orgatk"])

    def __str__(self) -> str:
        fields = asdict(self)
        if len(self.scores) > MOST_SCORES:
            fields["scores"] = [round(sum(self.scores) / len(self.scores), 5)]
        return json.dumps({"orgatk": fields}, separators=(",", ":"))

    @property
    def image_view(self) -> View:
        return View.parse(self.view)


def groups_in_pieces(note: object) -> set[int] | None:
    stamp = Stamp.read(note)
    return None if not stamp or stamp.in_pieces is None else set(stamp.in_pieces)


def in_order(outlines: Sequence[Outline]) -> list[Outline]:
    """An order that no tool's own changes."""
    repeats = Counter(outline.mask.box for outline in outlines)

    def place(outline: Outline) -> tuple[object, ...]:
        box = outline.mask.box
        return (*box, outline.mask.pixels.tobytes()) if repeats[box] > 1 else box

    return sorted(outlines, key=place)


@collector.paused()
def digest_of(outlines: Sequence[Outline]) -> str:
    digest = hashlib.sha256()
    for outline in in_order(outlines):
        digest.update(repr((outline.label, *map(int, outline.mask.box))).encode())
        digest.update(outline.mask.pixels.astype(bool, copy=False).tobytes())
    return digest.hexdigest()[:16]

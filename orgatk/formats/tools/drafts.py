"""Drafts: a model's outlines, which `pick` leaves beside its crops for a person to correct."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orgatk.choices import DraftFormat
from orgatk.data.dataset import Category, Image
from orgatk.formats import json_file
from orgatk.formats.tools.exporting import TOOLS
from orgatk.formats.tools.sheet import Draft, Outline, Sheet
from orgatk.formats.tools.stamp import Stamp, digest_of, in_order

RECORD_NAME = ".orgatk-drafts"


@dataclass(frozen=True)
class Drafts:
    """The record of those in one folder."""

    entries: dict[str, tuple[str, str]]
    """By a file's name: the checksum of its bytes, and the note that it was written with."""

    @classmethod
    def in_folder(cls, folder: Path) -> "Drafts":
        if not (path := folder / RECORD_NAME).is_file():
            return cls({})
        document = json_file.loads(json_file.read_bytes(path), str(path))
        with json_file.parsing(str(path), "its list"):
            return cls({name: (a, b) for name, (a, b) in dict(document).items()})

    def add(
        self, crop: Image, categories: Sequence[Category], kind: DraftFormat
    ) -> tuple[str, bytes]:
        """The name and bytes of a new one. Its note names no original: the crop is its image."""
        tool, names = TOOLS[kind], {category.id: category.name for category in categories}
        outlines = [Outline(i.mask, names[i.category], n) for n, i in enumerate(crop.objects, 1)]
        scores = {instance.mask: instance.confidence for instance in crop.objects}
        size = crop.height, crop.width
        note = Stamp(
            image=crop.name,
            root=None,
            size=list(size),
            view={},
            predicted=True,
            digest=digest_of(outlines),
            scores=[scores[outline.mask] for outline in in_order(outlines)],
            in_pieces=[outline.id or 0 for outline in outlines if tool.in_pieces(outline.mask)],
        )
        name = draft_name(crop.name, kind)
        data = tool.write(Draft(outlines, size, crop.name, list(names.values()), str(note)))
        self.entries[name] = _checksum(data), str(note)
        return name, data

    def encoded(self) -> bytes:
        return json_file.dumps(self.entries)

    def is_untouched(self, path: Path) -> bool:
        """Whether it is one of the drafts, and no tool has saved it since."""
        entry = self.entries.get(path.name)
        return bool(entry and entry[0] == _checksum(path.read_bytes()))

    def noted(self, sheet: Sheet) -> Sheet:
        """ImageJ and QuPath save a file without its note, even when they have changed nothing."""
        entry = self.entries.get(sheet.path.name)
        return replace(sheet, stamp=entry[1]) if entry and not Stamp.read(sheet.stamp) else sheet


def draft_name(image_name: str, kind: DraftFormat) -> str:
    return Path(image_name).stem + TOOLS[kind].ending(())


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]

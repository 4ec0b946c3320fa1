"""Which camera pixels a picture shows, so that a crop and its field are not taken for strangers."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

Box = tuple[int, int, int, int]
_TEXT = re.compile(r"([0-9a-f]{16})(?:@(\d+),(\d+),(\d+),(\d+))?")


@dataclass(frozen=True)
class Footprint:
    field: str
    """The fingerprint of a whole picture."""
    box: Box | None = None
    """Left, top, right and bottom of the part that is meant. None is all of it."""

    def __str__(self) -> str:
        return self.field + ("@{},{},{},{}".format(*self.box) if self.box else "")

    @classmethod
    def parse(cls, text: str) -> "Footprint | None":
        if not (match := _TEXT.fullmatch(text)):
            return None
        left, top, right, bottom = (int(number or 0) for number in match.groups()[1:])
        return cls(match[1], (left, top, right, bottom) if match[2] else None)

    def part(self, box: Box) -> "Footprint":
        """`box` is measured from this footprint's own corner."""
        x, y = self.box[:2] if self.box else (0, 0)
        return Footprint(self.field, (x + box[0], y + box[1], x + box[2], y + box[3]))


class Footprints:
    def __init__(self, footprints: Iterable[Footprint | None]) -> None:
        self._boxes: defaultdict[str, list[Box | None]] = defaultdict(list)
        for footprint in filter(None, footprints):
            self._boxes[footprint.field].append(footprint.box)

    def __bool__(self) -> bool:
        return bool(self._boxes)

    def meet(self, footprints: Iterable[Footprint]) -> bool:
        """Whether any has a pixel in common with any of these."""
        return any(
            _meet(box, footprint.box)
            for footprint in footprints
            for box in self._boxes.get(footprint.field, ())
        )

    def parts_of(self, footprints: Iterable[Footprint], whole: Box) -> list[Box]:
        """Where these lie in a picture that has such `footprints`, from its own corner."""
        parts = []
        for footprint in footprints:
            x, y = footprint.box[:2] if footprint.box else (0, 0)
            for box in self._boxes.get(footprint.field, ()):
                parts.append((box[0] - x, box[1] - y, box[2] - x, box[3] - y) if box else whole)
        return parts


def is_grey(pixels: np.ndarray) -> bool:
    """Whether it has one channel, or three equal ones as cameras often save."""
    return pixels.ndim == 2 or bool((pixels[..., 1:] == pixels[..., :1]).all())


def fingerprint(pixels: np.ndarray) -> str:
    """The same for one picture under any name, in any lossless format."""
    plain = pixels[..., 0] if pixels.ndim == 3 and is_grey(pixels) else pixels
    return hashlib.sha256(np.ascontiguousarray(plain).data).hexdigest()[:16]


def _meet(a: Box | None, b: Box | None) -> bool:
    return not (a and b) or (a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3])

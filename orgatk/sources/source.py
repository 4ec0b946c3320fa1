"""What every image file comes down to: scenes, whose planes are read one at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from orgatk import limits

TIME, CHANNEL, DEPTH = "T", "C", "Z"
UNNAMED = "IJKLMN"
"""The letters of axes whose meaning the file does not give, such as a plain TIFF's pages."""

Position = Mapping[str, int]
"""An index for each axis of a scene. One that is left out is 0."""


@dataclass(frozen=True)
class Scene:
    """One field of view, such as a stage position or a site in a well."""

    height: int
    width: int
    read: Callable[[Position], np.ndarray]
    """One plane, as (height, width) or (height, width, samples)."""
    axes: Mapping[str, int] = field(default_factory=dict)
    """The lengths of the other axes, outermost first. Those of length 1 are dropped."""
    name: str | None = None
    well: str | None = None
    channels: Sequence[str] = ()
    """Their names, where the file gives any."""
    pixel_size: float | None = None
    """In µm."""
    interval: float | None = None
    """In seconds, from one time point to the next."""

    def __post_init__(self) -> None:
        limits.require_size(self.height, self.width)
        object.__setattr__(self, "axes", {a: int(n) for a, n in self.axes.items() if n > 1})

    @property
    def plane_axes(self) -> list[str]:
        """Those that `--plane` may mean."""
        return [axis for axis in self.axes if axis not in (TIME, CHANNEL)]


@dataclass(frozen=True, eq=False)
class Source:
    """An open file, of which only the headers have been read."""

    format: str
    scenes: Sequence[Scene]
    parts: Sequence[Path] = ()
    """All the files that hold its planes, if there are several. Any of them opens it."""
    left_out: Sequence[str] = ()
    """What else the file holds, such as a thumbnail."""
    orientation: int = 1
    """The EXIF tag for how to turn it for display. 1 is not at all."""
    description: str = ""

    def __post_init__(self) -> None:
        if not self.scenes:
            raise ValueError(f"it holds {', '.join(self.left_out) or 'no image'} and nothing else")
        images = sum(scene.axes.get(TIME, 1) for scene in self.scenes)
        limits.require_at_most(images, limits.IMAGES, "scenes and time points")

    @property
    def is_one_plane(self) -> bool:
        return len(self.scenes) == 1 and not self.scenes[0].axes


@contextmanager
def parsing_header(kind: str) -> Iterator[None]:
    """A reader's own message for a file that was copied in part is a dump of bytes."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        raise ValueError(f"it is truncated, or is no {kind} file; copy it again") from error


def well_name(row: int, column: int) -> str:
    """Both are counted from 0. Row 26 is AA."""
    return f"{'A' * (row // 26)}{chr(ord('A') + row % 26)}{column + 1:02d}"

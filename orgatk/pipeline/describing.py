"""`info`: what image files hold, from their headers alone."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orgatk.data.dataset import Dataset, Image
from orgatk.data.view import View
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats.datasets import is_pictures
from orgatk.sources import folder
from orgatk.sources.images import ImageFile
from orgatk.sources.joining import channels_of, joined, unjoined_planes
from orgatk.sources.opening import FORMAT_NAMES

log = logging.getLogger(__name__)

ANY_PICTURE = View(channel=0, plane=0)
"""No choice has to be made or announced, since no pixels are read."""


@dataclass(frozen=True)
class SceneInfo:
    file: str
    format: str
    scene: int
    name: str | None
    well: str | None
    axes: dict[str, int]
    """Their lengths, outermost first and ending in Y and X."""
    channels: list[str]
    """A name for each, which is empty where the file gives none."""
    pixel_size_um: float | None
    interval_s: float | None


def describe(
    *paths: Path, pattern: re.Pattern[str] | None = None
) -> tuple[list[SceneInfo], list[str]]:
    """Each scene, and the names of the files that could not be opened."""
    if other := next((path for path in paths if not is_pictures(path)), None):
        raise OrgatkError(f"{other} is neither a folder nor an image ({FORMAT_NAMES}).")
    dataset = folder.read(paths, ANY_PICTURE)
    dataset = dataset.with_images(image for image in dataset.images if not image.view.time)
    names = channels_of(dataset.images, pattern) if pattern else []
    dataset = joined(dataset, pattern, ANY_PICTURE) if pattern else dataset
    if warning := unjoined_planes(dataset.images, pattern):
        log.warning("%s", warning)
    return list(_scenes(dataset, names)), dataset.unreadable


def _scenes(dataset: Dataset, joined_channels: Sequence[str]) -> Iterator[SceneInfo]:
    for image in dataset.images:
        try:
            yield _scene(image, joined_channels)
        except UnreadableImageError as error:
            if len(dataset.images) == 1:
                raise
            log.warning("%s", error)


def _scene(image: Image, joined_channels: Sequence[str]) -> SceneInfo:
    file = image.pixels
    assert isinstance(file, ImageFile)
    scene, axes = file.scene(), file.axes()
    names = joined_channels if len(joined_channels) > 1 else scene.channels
    count = axes.get("C", 1)
    return SceneInfo(
        image.name,
        file.orientation()[0],
        image.view.scene or 0,
        scene.name,
        image.view.well,
        {**axes, "Y": scene.height, "X": scene.width},
        [*names, *[""] * count][:count],
        scene.pixel_size,
        scene.interval if "T" in axes else None,
    )

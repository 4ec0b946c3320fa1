"""A data set as a folder that a labelling tool opens: each image, with a file of its outlines."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from orgatk.choices import ExportFormat
from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.light import eight_bit
from orgatk.data.view import View
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats.atomic import new_files
from orgatk.formats.folder import unique_stems
from orgatk.formats.images import EncodedImage, encode_png, encode_whole
from orgatk.formats.tools import geojson, imagej, isat, labelme, labels, yolo
from orgatk.formats.tools.sheet import Draft, Outline, Size
from orgatk.formats.tools.stamp import Stamp, digest_of, in_order
from orgatk.progress import track

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tool:
    write: Callable[[Draft], bytes]
    ending: Callable[[Sequence[Outline]], str]
    as_kept: Callable[[Sequence[Outline], Size], Sequence[Outline]] = lambda outlines, _: outlines
    """What the format will give back."""
    eight_bit: bool = False
    """It shows deeper images wrongly, or not at all."""
    folders: tuple[str, str] = "", ""
    """For the images, and for the labels."""


TOOLS: dict[ExportFormat, Tool] = {
    "isat": Tool(isat.write, lambda _: ".json", eight_bit=True),
    "labelme": Tool(labelme.write, lambda _: ".json", eight_bit=True),
    "imagej": Tool(imagej.write, lambda _: "_RoiSet.zip"),
    "geojson": Tool(geojson.write, lambda _: ".geojson"),
    "yolo": Tool(yolo.write, lambda _: ".txt", yolo.as_kept, True, ("images", "labels")),
    "labels": Tool(labels.write, labels.ending, labels.as_kept),
}


def export(dataset: Dataset, kind: ExportFormat, folder: Path, force: bool = False) -> Dataset:
    """Returns the part that it wrote: the outlined images, cut at the recorded threshold."""
    part = dataset.numbered().confident()
    part = part.with_images(image for image in part.images if image.is_outlined)
    if not part.images:
        raise OrgatkError(f"{dataset.name} has no labels to export.")
    if skipped := len(dataset.images) - len(part.images):
        log.warning("Left out %d images that are unlabelled or unreadable", skipped)
    lost: Counter[str] = Counter()
    with new_files(folder, force, protected=[Path(dataset.name), *dataset.files]) as write:
        for name, data in _files(part, kind, lost):
            write(name, data)
    if lost := +lost:
        total = sum(instance.mask.area for instance in part.objects)
        losses = ", ".join(f"{count:,} {what}" for what, count in lost.items())
        log.warning(
            "Of %d objects with %d pixels, this export lacks %s", len(part.objects), total, losses
        )
    return part


def _files(dataset: Dataset, kind: ExportFormat, lost: Counter[str]) -> Iterator[tuple[str, bytes]]:
    tool, names, stamps = TOOLS[kind], {c.id: c.name for c in dataset.categories}, {}
    categories = list(dict.fromkeys(names.values()))
    named = list(zip(dataset.images, unique_stems(dataset.images), strict=True))
    for image, stem in track(named, "Exporting"):
        outlines = [Outline(i.mask, names[i.category], i.id, i.ignored) for i in image.instances]
        size = image.height, image.width
        kept = tool.as_kept(outlines, size)
        _count_losses(outlines, kept, lost)
        picture, suffix = _picture(image, tool, lost)
        picture_name, name = (
            str(PurePosixPath(parent, stem + ending))
            for parent, ending in zip(tool.folders, (suffix, tool.ending(kept)), strict=True)
        )
        stamps[name] = str(_stamp(dataset, image, kept))
        yield name, tool.write(Draft(kept, size, Path(picture_name).name, categories, stamps[name]))
        if picture:
            yield picture_name, picture
    if kind == "yolo":
        yield "data.yaml", yolo.project_file(categories, stamps)
    if kind == "isat":
        yield "isat.yaml", isat.category_file(categories)
    if kind == "labels" and len(dataset.used_categories()) > 1:
        lost["categories"] = len(dataset.used_categories())


def _count_losses(outlines: Sequence[Outline], kept: Sequence[Outline], lost: Counter[str]) -> None:
    before, after = ([o for o in each if not o.crowd] for each in (outlines, kept))
    lost["overlapped pixels"] += sum(o.mask.area for o in before) - sum(o.mask.area for o in after)
    lost["wholly hidden objects"] += len(before) - len(after)
    lost["ignored regions"] += len(outlines) - len(before) - len(kept) + len(after)


def _stamp(dataset: Dataset, image: Image, kept: Sequence[Outline]) -> Stamp:
    scores = {instance.id: instance.confidence for instance in image.instances}
    scored = any(instance.score is not None for instance in image.instances)
    predicted = scored or (not image.instances and dataset.made_with is not None)
    return Stamp(
        image.name,
        str(dataset.root.absolute()) if dataset.root else None,
        [image.height, image.width],
        image.view.record(),
        predicted or image.status is Status.PREDICTED,
        digest_of(kept),
        [scores[outline.id] for outline in in_order(kept)] if scored else [],
    )


def _picture(image: Image, tool: Tool, lost: Counter[str]) -> tuple[bytes | None, str]:
    """The image's own file if every tool shows that as the masks expect, or else its pixels."""
    suffix = PurePosixPath(image.name).suffix
    try:
        data, pixels = image.source.encoded(), image.read()
    except UnreadableImageError:
        lost["images that cannot be read"] += 1
        return None, suffix
    if tool.eight_bit and pixels.dtype != np.uint8:
        return encode_png(eight_bit(pixels)), ".png"
    if image.view != View() or EncodedImage(data).is_turned():
        return encode_whole(pixels, image.source.pixel_size())
    return data, suffix

"""A data set as a folder that a labelling tool opens: each image, with a file of its outlines."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np

from orgatk.choices import ExportFormat
from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.footprint import fingerprint
from orgatk.data.mask import Mask
from orgatk.data.view import WHOLE
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats.tools import geojson, imagej, isat, labelme, labels, yolo
from orgatk.formats.tools.originals import link_to
from orgatk.formats.tools.sheet import Draft, Outline, Size
from orgatk.formats.tools.stamp import Stamp, digest_of, in_order
from orgatk.geometry.outlines import centre_polygons
from orgatk.imaging.light import eight_bit
from orgatk.outputs.atomic import new_files
from orgatk.outputs.copies import note_copies
from orgatk.progress import track
from orgatk.sources.folder import unique_stems
from orgatk.sources.images import EncodedImage, encode_png, encode_whole
from orgatk.sources.opening import SUFFIXES
from orgatk.sources.recorded import is_part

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
    flat: bool = False
    """It goes wrong in subfolders, so an image's path becomes part of its name."""
    in_pieces: Callable[[Mask], bool] = lambda _: False


def _takes_several_polygons(mask: Mask) -> bool:
    return len(list(centre_polygons(mask))) > 1


TOOLS: dict[ExportFormat, Tool] = {
    "isat": Tool(
        isat.write, lambda _: ".json", eight_bit=True, flat=True, in_pieces=_takes_several_polygons
    ),
    "labelme": Tool(
        labelme.write, lambda _: ".json", eight_bit=True, in_pieces=_takes_several_polygons
    ),
    "imagej": Tool(imagej.write, lambda _: "_RoiSet.zip"),
    "geojson": Tool(geojson.write, lambda _: ".geojson"),
    "yolo": Tool(yolo.write, lambda _: ".txt", yolo.as_kept, True, ("images", "labels"), flat=True),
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
    names = []
    with new_files(folder, force, protected=[Path(dataset.name), *dataset.files]) as write:
        for name, data in _files(part, kind, folder, lost):
            write(name, data)
            names.append(name)
            del data
    originals = {path.resolve() for path in dataset.files}
    copies = (
        n
        for n in names
        if Path(n).suffix.lower() in SUFFIXES and (folder / n).resolve() not in originals
    )
    note_copies(
        folder, copies, [] if kind == "labels" else [c.name for c in part.used_categories()]
    )
    if lost := +lost:
        total = sum(instance.mask.area for instance in part.objects)
        losses = ", ".join(f"{count:,} {what}" for what, count in lost.items())
        log.warning(
            "Of %d objects with %d pixels, this export lacks %s", len(part.objects), total, losses
        )
    return part


def _files(
    dataset: Dataset, kind: ExportFormat, folder: Path, lost: Counter[str]
) -> Iterator[tuple[str, bytes]]:
    tool, names, stamps = TOOLS[kind], {c.id: c.name for c in dataset.categories}, {}
    categories = list(dict.fromkeys(names.values()))
    stems = unique_stems(dataset.images, flat=tool.flat)
    for image, stem in track(list(zip(dataset.images, stems, strict=True)), "Exporting"):
        outlines = [Outline(i.mask, names[i.category], i.id, i.ignored) for i in image.instances]
        size = image.height, image.width
        kept = tool.as_kept(outlines, size)
        _count_losses(outlines, kept, lost)
        pixels = _read(image, lost)
        reduced = pixels is not None and tool.eight_bit and pixels.dtype != np.uint8
        picture, suffix = _picture(image, pixels, reduced)
        picture_name, name = (
            str(PurePosixPath(parent, stem + ending))
            for parent, ending in zip(tool.folders, (suffix, tool.ending(kept)), strict=True)
        )
        identity = None if pixels is None else fingerprint(pixels)
        if picture:
            yield picture_name, picture
        del pixels, picture  # A stitched well's take as much memory as its outlines are about to.
        stamp = replace(
            _stamp(dataset, image, kept),
            root=link_to(dataset.root, (folder / name).parent),
            fingerprint=identity,
            reduced=reduced,
            in_pieces=[o.id or 0 for o in kept if tool.in_pieces(o.mask)],
        )
        stamps[name] = str(stamp)
        yield name, tool.write(Draft(kept, size, Path(picture_name).name, categories, stamps[name]))
    if kind == "yolo":
        yield "data.yaml", yolo.project_file(categories, stamps)
    if kind == "isat":
        yield isat.CATEGORY_FILE, isat.category_file(categories)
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
        None,
        [image.height, image.width],
        image.view.record(),
        predicted or image.status is Status.PREDICTED,
        digest_of(kept),
        [scores[outline.id] for outline in in_order(kept)] if scored else [],
    )


def _read(image: Image, lost: Counter[str]) -> np.ndarray | None:
    try:
        return image.read()
    except UnreadableImageError as error:
        log.warning("%s", error)
        lost["images that cannot be read"] += 1
        return None


def _picture(image: Image, pixels: np.ndarray | None, reduced: bool) -> tuple[bytes | None, str]:
    """The image's own file if every tool shows that as the masks expect, or else its pixels."""
    suffix = PurePosixPath(image.name).suffix
    if pixels is None:
        return None, suffix
    if reduced:
        return encode_png(eight_bit(pixels)), ".png"
    if image.view == WHOLE and not is_part(image.source):
        data = image.source.encoded()
        if not EncodedImage(data).is_turned():
            return data, suffix
    return encode_whole(pixels, image.source.pixel_size())

"""Sheets and their images as a data set."""

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orgatk import limits
from orgatk.data.dataset import ORGANOID, Category, Dataset, Image, Instance, Status
from orgatk.data.mask import Mask
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError
from orgatk.formats import folder
from orgatk.formats.images import SUFFIXES, EncodedImage, ImageFile, ImageSource
from orgatk.formats.json_file import parsing
from orgatk.formats.tools.partners import Pictures, key_of, owner_keys
from orgatk.formats.tools.sheet import IGNORE, Outline, Sheet, Size
from orgatk.formats.tools.stamp import Stamp, digest_of, in_order
from orgatk.progress import track

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hints:
    """What the user says of labels that do not say it themselves."""

    images: Path | None = None
    view: View = WHOLE
    size: Size | None = None
    accept: bool = False
    """Unedited predictions are right, and become labels."""
    one_object_a_file: bool = False


@dataclass(frozen=True)
class Paired:
    """An image's name and pixels, with all the sheets that are about it."""

    name: str
    pixels: ImageSource
    sheets: list[Sheet]
    exists: bool


def assemble(sheets: Sequence[Sheet], source: Path, hints: Hints, empty_is_known: bool) -> Dataset:
    """With `empty_is_known`, a file with no objects says that its image has none."""
    root, pairs, spare = _originals(sheets, hints) or _paired(sheets, source, hints)
    left_out = sum((sheet.left_out for sheet in sheets), Counter[str]())
    drawn = [(pair, *_drawn(pair, hints, left_out)) for pair in track(pairs, "Reading labels")]
    names = dict.fromkeys(o.category for *_, outlines in drawn for o in outlines)
    if not names and left_out["boxes"]:
        raise OrgatkError(f"{source} has boxes but no masks. Export it with segmentations.")
    kinds = [name for name in names if name != IGNORE] or [ORGANOID.name]
    ids = {name: number for number, name in enumerate(kinds, 1)}

    images = [image for each in drawn for image in _images(*each, ids, hints, empty_is_known)]
    images += (folder.unlabeled_image(file, root, hints.view) for file in spare)
    if left_out := +left_out:
        log.warning("Left out %s", ", ".join(f"{n} {kind}" for kind, n in left_out.items()))
    if unedited := sum(image.status is Status.PREDICTED for image in images):
        log.info(
            "%d files came back unedited, so they stay predictions and are not trained on. "
            "If they are right, give --accept",
            unedited,
        )
    embedded = any(isinstance(pair.pixels, EncodedImage) for pair in pairs)
    categories = tuple(Category(number, name) for name, number in ids.items())
    return Dataset(tuple(images), categories, str(source), None if embedded else root)


def _stamp(sheet: Sheet) -> Stamp | None:
    with parsing(str(sheet.path), "the export's note"):
        return Stamp.read(sheet.stamp)


def _originals(
    sheets: Sequence[Sheet], hints: Hints
) -> tuple[Path, list[Paired], list[Path]] | None:
    """The images that an export was made from, which its copies may show only one view of."""
    stamps = [stamp for sheet in sheets if (stamp := _stamp(sheet))]
    roots = {str(hints.images or stamp.root) for stamp in stamps}
    keys = {(stamp.image, str(stamp.view)) for stamp in stamps}
    if len(keys) < len(sheets) or len(roots) != 1:
        return None
    root = folder.absolute(Path(roots.pop()))
    if not all((root / stamp.image).is_file() for stamp in stamps):
        return None
    pairs = [
        Paired(stamp.image, ImageFile(root / stamp.image, stamp.image_view), [sheet], True)
        for sheet, stamp in zip(sheets, stamps, strict=True)
    ]
    return root, pairs, []


def _paired(
    sheets: Sequence[Sheet], source: Path, hints: Hints
) -> tuple[Path, list[Paired], list[Path]]:
    """The root, the labelled images, and a folder's images that have no labels."""
    here = folder.common_root([source])
    places = [folder.absolute(sheet.path).relative_to(here) for sheet in sheets]
    pictures, partners = _find_pictures(sheets, places, here, hints)
    groups: defaultdict[Path, list[Sheet]] = defaultdict(list)
    for sheet, place, partner in zip(sheets, places, partners, strict=True):
        groups[partner or pictures.root / _missing_name(sheet, place, hints)].append(sheet)

    pairs = []
    for file, group in groups.items():
        if len(group) > 1 and not all(sheet.partial for sheet in group):
            raise OrgatkError(f"{group[0].path} and {group[1].path} both label {file}. Keep one.")
        view, data = replace(hints.view, upright=group[0].upright), group[0].image_data
        exists = file in pictures.known
        pixels = EncodedImage(data, view) if data and not exists else ImageFile(file, view)
        if view.upright and not ((exists or data) and pixels.is_turned()):
            pixels = replace(pixels, view=hints.view)
        pairs.append(Paired(file.relative_to(pictures.root).as_posix(), pixels, group, exists))
    spare = [file for file in pictures.files if file not in groups and source.is_dir()]
    return pictures.root, pairs, spare


def _find_pictures(
    sheets: Sequence[Sheet], places: Sequence[Path], here: Path, hints: Hints
) -> tuple[Pictures, list[Path | None]]:
    """The first of the usual folders in which any sheet has a partner."""
    if hints.images and hints.images.is_file():
        file = folder.absolute(hints.images)
        return Pictures(file.parent, [file]), [file] * len(sheets)
    twin = Path(*("images" if part in ("labels", "masks") else part for part in here.parts))
    recorded = folder.absolute(sheets[0].path.parent / (sheets[0].image_name or "x")).parent
    roots = [hints.images] if hints.images else [here, twin, here.parent / "images", recorded]
    own = {here / place for place in places}
    for root in dict.fromkeys(folder.absolute(root) for root in roots if root.is_dir()):
        pictures = Pictures(root, [f for f in folder.files_in(root, SUFFIXES) if f not in own])
        partners = [
            pictures.named_like(sheet, place) or pictures.owner_of(sheet, place)
            for sheet, place in zip(sheets, places, strict=True)
        ]
        if hints.images and len(sheets) == len(pictures.files) == 1:
            partners = list(pictures.files)
        if any(partners) or hints.images:
            return pictures, partners
    return Pictures(here, []), [None] * len(sheets)


def _missing_name(sheet: Sheet, place: Path, hints: Hints) -> Path:
    """A label image must never stand in for its picture, so that gets another suffix."""
    recorded = Path(sheet.image_name or "")
    if recorded.suffix.lower() in SUFFIXES:
        return place.with_name(recorded.name)
    if sheet.image_data:
        return place.with_suffix(".png" if sheet.image_data.startswith(b"\x89PNG") else ".jpg")
    owner = owner_keys(place)[0]
    lone = sheet.size is None or len(list(sheet.draw(sheet.size))) == 1
    if sheet.partial and (hints.one_object_a_file or sheet.size is None or (lone and owner)):
        return Path(f"{Path(*owner or key_of(place) or ['labels'])}.image")
    return place.with_suffix(".image")


def _drawn(pair: Paired, hints: Hints, left_out: Counter[str]) -> tuple[Size, list[Outline]]:
    known = pair.exists or isinstance(pair.pixels, EncodedImage)
    size, outlines = pair.pixels.size() if known else None, []
    for sheet in pair.sheets:
        stamp = _stamp(sheet)
        with parsing(str(sheet.path), "an entry"):
            stated = sheet.size or (stamp and (int(stamp.size[0]), int(stamp.size[1])))
            size = size or stated or hints.size
            if not size:
                raise OrgatkError(
                    f"{sheet.path} does not record its image's size, and no image has its name. "
                    "Give the image with --images, or --size WIDTHxHEIGHT."
                )
            if stated and stated != size:
                raise OrgatkError(f"{sheet.path} is not the same size as its image, {pair.pixels}.")
            found = list(sheet.draw(limits.require_size(*size)))
        if sheet.partial and sheet.size and (len(pair.sheets) > 1 or hints.one_object_a_file):
            found = [Outline(Mask.union([outline.mask for outline in found]))]
        outlines += found
    left_out["shapes with no pixels in the image"] += sum(not o.mask.area for o in outlines)
    assert size
    return size, [outline for outline in outlines if outline.mask.area]


def _images(
    pair: Paired,
    size: Size,
    outlines: list[Outline],
    ids: dict[str, int],
    hints: Hints,
    empty_is_known: bool,
) -> Iterator[Image]:
    """One image, or one for each plane of a stack that the outlines are spread over."""
    stamp, scores = _stamp(pair.sheets[0]), {}
    unedited = bool(stamp and stamp.digest == digest_of(outlines))
    predicted = bool(stamp and stamp.predicted and unedited and not hints.accept)
    if stamp and predicted:
        scores = dict(zip(in_order(outlines), itertools.cycle(stamp.scores)))
    planes = sorted({outline.plane or 0 for outline in outlines})
    spread = hints.view.plane is None and planes not in ([], [0])
    for plane in planes if spread else [None]:
        view = replace(pair.pixels.view, plane=plane) if spread else pair.pixels.view
        instances = tuple(
            instance
            for outline in outlines
            if not spread or (outline.plane or 0) == plane
            if not isinstance(view.plane, int) or outline.plane in (None, view.plane)
            for instance in _instances(outline, ids, scores.get(outline))
        )
        known = instances or empty_is_known or stamp
        status = Status.PREDICTED if predicted else Status.LABELED if known else Status.UNANNOTATED
        pixels = replace(pair.pixels, view=view)  # type: ignore[type-var]
        yield Image(pair.name, *size, pixels, instances, status, view=view)


def _instances(outline: Outline, ids: dict[str, int], score: float | None) -> list[Instance]:
    """COCO's crowds belong to a category, so a region to ignore is one of each."""
    if outline.category == IGNORE:
        return [Instance(outline.mask, category, ignored=True) for category in ids.values()]
    return [Instance(outline.mask, ids[outline.category], score, outline.id, ignored=outline.crowd)]

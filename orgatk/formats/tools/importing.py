"""Sheets and their images as a data set."""

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orgatk import limits
from orgatk.data.dataset import (
    ORGANOID,
    Category,
    Dataset,
    Image,
    Instance,
    Pixels,
    Status,
    category_key,
)
from orgatk.data.mask import Mask
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError
from orgatk.formats.categories import means_ignore, spellings
from orgatk.formats.datasets import pixels_in
from orgatk.formats.json_file import parsing
from orgatk.formats.tools.originals import root_of_originals
from orgatk.formats.tools.partners import Pictures, key_of, owner_keys
from orgatk.formats.tools.sheet import IGNORE, Outline, Sheet, Size
from orgatk.formats.tools.shown import by_picture, on_their_planes, was_shown_turned
from orgatk.formats.tools.stamp import Stamp, digest_of, in_order
from orgatk.outputs.copies import by_products_among
from orgatk.progress import track
from orgatk.sources import folder
from orgatk.sources.images import EncodedImage, ImageFile, ImageSource
from orgatk.sources.opening import SUFFIXES
from orgatk.sources.recorded import Recorded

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
    categories: Sequence[str] = ()
    """Those of the export that the labels are in."""


@dataclass(frozen=True)
class Paired:
    """An image's name and pixels, with all the sheets that are about it."""

    name: str
    pixels: ImageSource
    sheets: list[Sheet]
    exists: bool
    fingerprint: str | None = None
    """That of `pixels`, where it has been checked already."""

    def seen_as(self, view: View) -> Pixels:
        """A stitched well takes seconds to decode, so what is known of it is kept."""
        file = self.pixels.seen_as(view)
        if not self.fingerprint or view != self.pixels.view:
            return file
        return Recorded(file, self.fingerprint, file.checksum(), file.pixel_size(), file.interval())


def assemble(sheets: Sequence[Sheet], source: Path, hints: Hints, empty_is_known: bool) -> Dataset:
    """With `empty_is_known`, a file with no objects says that its image has none."""
    root, pairs, spare = _originals(sheets, source, hints) or _paired(sheets, source, hints)
    left_out = Counter[str]()
    drawn = [(pair, *_drawn(pair, hints, left_out)) for pair in track(pairs, "Reading labels")]
    for sheet in sheets:
        left_out.update(sheet.left_out)
    named = [o.category for *_, outlines in drawn for o in outlines if not means_ignore(o.category)]
    if not named and left_out["boxes"]:
        raise OrgatkError(f"{source} has boxes but no masks. Export it with segmentations.")
    names = spellings(name for name in named if name)
    unnamed = None
    if not all(named) or not names:
        files = (
            pair.sheets[0].path for pair, _, each in drawn if not all(o.category for o in each)
        )
        unnamed = _class_of_unnamed(list(names.values()), hints.categories, next(files, None))
        names = spellings([*names.values(), unnamed])
    ids: dict[str | None, int] = {key: number for number, key in enumerate(names, 1)}
    if unnamed is not None:
        ids[None] = ids[category_key(unnamed)]

    images = [image for each in drawn for image in _images(*each, ids, hints, empty_is_known)]
    images += folder.unlabeled_images(spare, root, hints.view)
    if left_out := +left_out:
        log.warning("Left out %s", ", ".join(f"{n} {kind}" for kind, n in left_out.items()))
    if unedited := sum(image.status is Status.PREDICTED for image in images):
        log.info(
            "%d files came back unedited, so they stay predictions and are not trained on. "
            "If they are right, give --accept",
            unedited,
        )
    embedded = any(isinstance(pair.pixels, EncodedImage) for pair in pairs)
    categories = tuple(Category(ids[key], name) for key, name in names.items())
    return Dataset(tuple(images), categories, str(source), None if embedded else root)


def _stamp(sheet: Sheet) -> Stamp | None:
    with parsing(str(sheet.path), "the export's note"):
        return Stamp.read(sheet.stamp)


def _class_of_unnamed(names: Sequence[str], exported: Sequence[str], file: Path | None) -> str:
    """A shape that is new in ImageJ or QuPath has no class."""
    if file and len(exported) > 1:
        raise OrgatkError(
            f"{file} has new shapes with no class. Give each one of {', '.join(exported)}: in "
            "ImageJ, as the ROI's name."
        )
    known = exported or names
    return known[0] if len(known) == 1 else ORGANOID.name


def _originals(
    sheets: Sequence[Sheet], source: Path, hints: Hints
) -> tuple[Path, list[Paired], list[Path]] | None:
    stamps = [(sheet.path, _stamp(sheet)) for sheet in sheets]
    if not (root := root_of_originals(stamps, source, hints.images)):
        return None
    pairs = [
        Paired(
            stamp.image,
            pixels_in(root)(stamp.image, stamp.image_view),
            [sheet],
            True,
            stamp.fingerprint,
        )
        for sheet, (_, stamp) in zip(sheets, stamps, strict=True)
        if stamp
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
        data, exists = group[0].image_data, file in pictures.known
        pixels = (
            EncodedImage(data, hints.view) if data and not exists else ImageFile(file, hints.view)
        )
        if (exists or data) and was_shown_turned(pixels, group[0]):
            pixels = replace(pixels, view=replace(hints.view, upright=True))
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
        files = folder.files_in(root, SUFFIXES)
        others = own | by_products_among(files)
        pictures = Pictures(root, [file for file in files if file not in others])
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
    ids: dict[str | None, int],
    hints: Hints,
    empty_is_known: bool,
) -> Iterator[Image]:
    """One image, or one for each time point and plane that the outlines are spread over."""
    stamp, scores = _stamp(pair.sheets[0]), {}
    unedited = bool(stamp and stamp.digest == digest_of(outlines))
    predicted = bool(stamp and stamp.predicted and unedited and not hints.accept)
    if stamp and predicted:
        scores = dict(zip((o.mask for o in in_order(outlines)), itertools.cycle(stamp.scores)))
    outlines = on_their_planes(outlines, pair.pixels if pair.exists else None, hints.view)
    only_boxes = any(sheet.left_out["boxes"] for sheet in pair.sheets) and all(
        outline.category == IGNORE for outline in outlines
    )
    for view, own in by_picture(outlines, pair.pixels.view):
        instances = tuple(i for o in own for i in _instances(o, ids, scores.get(o.mask)))
        known = instances or stamp or (empty_is_known and not +pair.sheets[0].left_out)
        status = Status.PREDICTED if predicted else Status.LABELED if known else Status.UNANNOTATED
        image = Image(pair.name, *size, pair.seen_as(view), instances, status, view=view)
        yield image.without_labels() if only_boxes else image


def _instances(outline: Outline, ids: dict[str | None, int], score: float | None) -> list[Instance]:
    """COCO's crowds belong to a category, so a region to ignore is one of each."""
    if means_ignore(outline.category):
        return [Instance(outline.mask, each, ignored=True) for each in sorted(set(ids.values()))]
    category = ids[category_key(outline.category) if outline.category else None]
    return [Instance(outline.mask, category, score, outline.id, ignored=outline.crowd)]

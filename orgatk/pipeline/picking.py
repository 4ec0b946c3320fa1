"""`pick`: choose what to label, and copy it to a folder with a draft of its outlines."""

import io
import logging
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from orgatk.analysis.selection import Pick, Picker
from orgatk.builtin import BUILTIN
from orgatk.choices import TAIL_SCORE, DraftFormat
from orgatk.data.dataset import Category, Dataset, Image
from orgatk.data.footprint import Footprint, Footprints
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError, first_few
from orgatk.formats import csv_file
from orgatk.formats.datasets import read_images
from orgatk.formats.tools import isat
from orgatk.formats.tools.drafts import RECORD_NAME, Drafts, draft_name
from orgatk.imaging.light import eight_bit
from orgatk.inference.zoom import zoomed
from orgatk.models.loading import open_segmenter
from orgatk.outputs.atomic import new_files
from orgatk.outputs.copies import note_copies
from orgatk.sources.folder import unique_stems
from orgatk.sources.images import encode_whole

log = logging.getLogger(__name__)
TABLE_NAME = "picked.csv"
COLUMNS = "file", "source", "left", "top", "right", "bottom"
MANY_CUT = 0.25


def pick(
    *sources: Path,
    output: Path,
    count: int = 15,
    crop: int | None = None,
    model: Path | None = None,
    target: DraftFormat = "isat",
    no_draft: bool = False,
    diameter: float | None = None,
    view: View = WHOLE,
    pattern: re.Pattern[str] | None = None,
    force: bool = False,
    seed: int = 0,
    device: str = "auto",
    images: Path | None = None,
) -> list[str]:
    """Returns the names of the images that could not be read."""
    dataset = read_images(sources, images, view, pattern)
    dataset.require_some_readable()
    if (output / TABLE_NAME).exists() and not force:
        raise OrgatkError(f"{output} holds picks already. Give -o another folder, or --force.")
    segmenter = open_segmenter(model or BUILTIN, device)

    from orgatk.inference.predict import predict_images

    card = segmenter.card
    predictor = partial(predict_images, model=segmenter, min_score=TAIL_SCORE)
    picker = Picker(predictor, card.preprocessing, card.threshold, crop, seeks_doubt=bool(model))
    known = Footprints(map(Footprint.parse, set(card.trained_on).difference(card.pseudo_labeled)))
    dataset = zoomed(dataset, card.preprocessing, diameter)
    picks, unreadable = picker.choose(dataset, count, seed, known)

    # The built-in model's one category takes the first name that the user's own labels have.
    own = () if model else dataset.used_categories()
    categories = [Category(n, c.name) for n, c in enumerate(own, 1)] or card.categories
    _write(picks, dataset, categories, output, None if no_draft else target, force)
    _describe(picks, count, crop, output, drafted=not no_draft)
    return unreadable


def _write(
    picks: Sequence[Pick],
    dataset: Dataset,
    categories: Sequence[Category],
    folder: Path,
    target: DraftFormat | None,
    force: bool,
) -> None:
    drafts, rows, kept = Drafts.in_folder(folder), [], 0
    with new_files(folder, force, protected=dataset.files) as write:
        for pick, name, picture in _pictures(picks):
            write(name, picture)
            rows.append(dict(zip(COLUMNS, (name, pick.image.title, *pick.box), strict=True)))
            # Accepted unseen, such a draft would teach that organoids are background.
            if target and not pick.is_unexplained:
                left, top, right, bottom = pick.box
                crop = Image(name, bottom - top, right - left, instances=pick.found)
                if _has_labels(folder / name, picture, target, drafts):
                    kept += 1
                else:
                    write(*drafts.add(crop, categories, target))
        table = io.StringIO()
        csv_file.write_rows(table, COLUMNS, rows)
        write(TABLE_NAME, table.getvalue().encode(errors="surrogateescape"))
        if target:
            write(RECORD_NAME, drafts.encoded())
        if target in ("isat", None) and (force or not (folder / isat.CATEGORY_FILE).exists()):
            write(isat.CATEGORY_FILE, isat.category_file(kind.name for kind in categories))
    note_copies(folder, (str(row["file"]) for row in rows), [kind.name for kind in categories])
    if kept:
        log.info("Kept the labels that %d of the images had in %s already", kept, folder)


def _pictures(picks: Sequence[Pick]) -> Iterator[tuple[Pick, str, bytes]]:
    """Each pick's file name and bytes. Labelling tools show more than 8 bits as white or black."""
    fields = list(dict.fromkeys(pick.image for pick in picks))
    for field, stem in zip(fields, unique_stems(fields, flat=True), strict=True):
        pixels, footprint = eight_bit(field.read()), field.footprints()[-1]
        for pick in (pick for pick in picks if pick.image is field):
            left, top, right, bottom = pick.box
            data, suffix = encode_whole(
                pixels[top:bottom, left:right], field.source.pixel_size(), footprint.part(pick.box)
            )
            corner = "" if pick.box == field.whole else f"_x{left}_y{top}"
            yield pick, stem + corner + suffix, data


def _has_labels(file: Path, picture: bytes, target: DraftFormat, drafts: Drafts) -> bool:
    """Whether a person has worked on this very picture, which even --force must not undo."""
    labels = file.with_name(draft_name(file.name, target))
    if not (file.exists() and labels.exists()):
        return False
    return file.read_bytes() == picture and not drafts.is_untouched(labels)


def _describe(
    picks: Sequence[Pick], count: int, crop: int | None, folder: Path, drafted: bool
) -> None:
    fields = {pick.image for pick in picks}
    log.info("Wrote %d images from %d fields to %s", len(picks), len(fields), folder)
    if len(picks) < count:
        log.info("There was no room for more that hold organoids and do not overlap")
    if drafted and not all(pick.is_unexplained for pick in picks):
        log.info(
            "The model's outlines are beside them, as drafts to correct. A draft is not trained on "
            "until it is edited, or converted with --accept"
        )
    if drafted and (missed := dict.fromkeys(p.image.title for p in picks if p.is_unexplained)):
        log.info("There is no draft where the model misses most: %s", first_few(list(missed)))
    cut, objects = sum(pick.cut for pick in picks), sum(len(pick.found) for pick in picks)
    if crop and cut > MANY_CUT * objects:
        log.warning(
            "These crops cut %d of their %d organoids. Leave out --crop to have them sized to fit",
            cut,
            objects,
        )

"""`pick`: choose what to label, and copy it to a folder."""

import io
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from orgatk.analysis.selection import Pick, choose
from orgatk.choices import TAIL_SCORE
from orgatk.data.dataset import ORGANOID, Dataset, Image
from orgatk.data.footprint import Footprint, Footprints
from orgatk.data.view import WHOLE, View
from orgatk.formats import csv_file
from orgatk.formats.datasets import read_images
from orgatk.formats.tools import isat
from orgatk.inference.zoom import zoomed
from orgatk.models.loading import open_segmenter
from orgatk.outputs.atomic import new_files
from orgatk.outputs.copies import note_copies
from orgatk.sources.folder import unique_stems
from orgatk.sources.images import encode_whole

if TYPE_CHECKING:
    from orgatk.models.segmenter import Segmenter

log = logging.getLogger(__name__)
COLUMNS = "file", "source", "left", "top", "right", "bottom"


def pick(
    *sources: Path,
    output: Path,
    count: int = 15,
    crop: int | None = None,
    model: Path | None = None,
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
    segmenter = open_segmenter(model, device) if model else None
    picks, unreadable = pick_images(dataset, output, count, crop, seed, segmenter, force)
    log.info("Wrote %d images to %s", len(picks), output)
    return unreadable


def pick_images(
    dataset: Dataset,
    folder: Path,
    count: int,
    crop: int | None = None,
    seed: int = 0,
    model: "Segmenter | None" = None,
    force: bool = False,
) -> tuple[list[Pick], list[str]]:
    """The picks, and the names of the images that could not be read."""

    def predictor(images: Iterable[Image]) -> Iterator[Image]:
        from orgatk.inference.predict import predict_images

        assert model
        return predict_images(images, model, TAIL_SCORE)

    if model:
        dataset = zoomed(dataset, model.card.preprocessing)
        labeled = set(model.card.trained_on).difference(model.card.pseudo_labeled)
        known = Footprints(map(Footprint.parse, labeled))
        picks, unreadable = choose(
            dataset, count, crop, seed, predictor, model.card.threshold, known
        )
    else:
        picks, unreadable = choose(dataset, count, crop, seed)
    stems = dict(zip(picks, unique_stems([pick.image for pick in picks], flat=True), strict=True))
    rows, table = [], io.StringIO()
    with new_files(folder, force, protected=dataset.files) as write:
        for pick, stem in stems.items():
            data, suffix = encode_whole(pick.read(), pick.image.source.pixel_size(), pick.footprint)
            name = stem + ("_x{}_y{}".format(*pick.box) if crop else "") + suffix
            write(name, data)
            rows.append(dict(zip(COLUMNS, (name, pick.image.name, *pick.box), strict=True)))
        csv_file.write_rows(table, COLUMNS, rows)
        write("picked.csv", table.getvalue().encode(errors="surrogateescape"))
        if force or not (folder / isat.CATEGORY_FILE).exists():
            kinds = model.card.categories if model else dataset.used_categories() or [ORGANOID]
            write(isat.CATEGORY_FILE, isat.category_file(kind.name for kind in kinds))
    note_copies(folder, (str(row["file"]) for row in rows))
    return picks, unreadable

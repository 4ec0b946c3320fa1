"""Choose what to label, and copy it to a folder."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from orgatk.analysis.selection import Pick, choose
from orgatk.data.dataset import Dataset, Image
from orgatk.formats import csv_file
from orgatk.formats.atomic import new_files
from orgatk.formats.folder import confined, unique_stems
from orgatk.formats.images import encode_whole
from orgatk.inference.zoom import zoomed

if TYPE_CHECKING:
    from orgatk.models.segmenter import Segmenter

COLUMNS = "file", "source", "left", "top", "right", "bottom"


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
        from orgatk.inference.predict import TAIL_SCORE, predict_images

        assert model
        known = set(model.card.trained_on)
        return predict_images((i for i in images if not i.is_among(known)), model, TAIL_SCORE)

    if model:
        dataset = zoomed(dataset, model.card.framing)
    threshold = model.card.threshold if model else 0.5
    picks, unreadable = choose(dataset, count, crop, seed, predictor if model else None, threshold)
    # Labelling tools list one folder, so the path becomes part of the name.
    flat = [replace(p.image, name=confined(p.image.name).replace("/", "_")) for p in picks]
    stems = dict(zip(picks, unique_stems(flat), strict=True))
    rows, table = [], io.StringIO()
    with new_files(folder, force, protected=dataset.files) as write:
        for pick, stem in stems.items():
            data, suffix = encode_whole(pick.read(), pick.image.source.pixel_size())
            name = stem + ("_x{}_y{}".format(*pick.box) if crop else "") + suffix
            write(name, data)
            rows.append(dict(zip(COLUMNS, (name, pick.image.name, *pick.box), strict=True)))
        csv_file.write_rows(table, COLUMNS, rows)
        write("picked.csv", table.getvalue().encode(errors="surrogateescape"))
    return picks, unreadable

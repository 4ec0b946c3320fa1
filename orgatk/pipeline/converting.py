"""`convert`: from a labelling tool's files to a data set, and back."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orgatk.choices import PIPE, ExportFormat, SourceFormat
from orgatk.data.dataset import Dataset, Status
from orgatk.data.view import WHOLE, View
from orgatk.errors import UnreadableImageError
from orgatk.formats.tools.exporting import export
from orgatk.formats.tools.importing import Hints
from orgatk.formats.tools.recognise import read_any
from orgatk.pipeline import destination
from orgatk.sources.recorded import is_part

log = logging.getLogger(__name__)


def convert(
    source: Path,
    *,
    output: Path,
    target: ExportFormat | None = None,
    source_format: SourceFormat | None = None,
    images: Path | None = None,
    size: tuple[int, int] | None = None,
    view: View = WHOLE,
    empty: Sequence[str] = (),
    min_score: float | None = None,
    accept: bool = False,
    force: bool = False,
) -> list[str]:
    """`size` is a height and a width. Returns the names of the images that could not be read."""
    hints = Hints(images, view, size, accept, source_format == "masks")
    dataset, recognised = read_any(source, hints, source_format)
    if min_score is not None:
        dataset = dataset.at_threshold(min_score).confident().with_provenance(min_score=min_score)
    dataset = (dataset.accepted() if accept else dataset).with_empty(empty)
    _describe(dataset, recognised, images)
    if target:
        written = export(dataset, target, output, force)
        log.info(
            "Wrote %d objects of %d images to %s", len(written.objects), len(written.images), output
        )
        return []
    destination.check_dataset(output, [source], [dataset], force)
    if output != PIPE and not (dataset.root and dataset.root.is_dir()):
        dataset = replace(dataset, root=None)  # The new file gets images of its own.
    destination.emit(dataset, output)
    return dataset.unreadable


def _describe(dataset: Dataset, recognised: str, images: Path | None) -> None:
    with suppress(UnreadableImageError):  # A stack that needs --plane is refused now, not later.
        first = next((image for image in dataset.images if image.pixels), None)
        if first and (first.view != WHOLE or is_part(first.source)):
            first.read()
    labeled = len(dataset.with_status(Status.LABELED).images)
    regions = sum(i.ignored for image in dataset.images for i in image.instances)
    log.info(
        "Read %s as %s: %d objects%s; %d of %d images have labels",
        *(dataset.name, recognised, len(dataset.objects)),
        *(f" and {regions} ignored regions" if regions else "", labeled, len(dataset.images)),
    )
    counts = Counter(instance.category for instance in dataset.objects)
    if classes := [f"{c.name!r} ({counts[c.id]})" for c in dataset.used_categories()]:
        log.info("Classes: %s", ", ".join(classes))
    if (root := dataset.root) and root.is_dir():
        missing = [i.name for i in dataset.images if i.pixels and not (root / i.name).exists()]
        if missing:
            remedy = f"They are not in {images}" if images else "Give --images DIR"
            log.warning("%d images are missing, such as %s. %s", len(missing), missing[0], remedy)

"""One HTML file with every image, outline and number in it."""

import base64
import json
import logging
import math
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from orgatk.analysis import overlay
from orgatk.analysis.measurements import Scale, measure_objects
from orgatk.analysis.review import COLOURS, Review, reviews
from orgatk.curation.fields import Fields, fields_of, well_position
from orgatk.data.appearance import Sketching
from orgatk.data.dataset import Dataset, Image
from orgatk.data.mask import Mask
from orgatk.errors import UnreadableImageError
from orgatk.geometry.outlines import traced
from orgatk.outputs.atomic import new_files, replacing
from orgatk.outputs.copies import note_copies
from orgatk.progress import track
from orgatk.sources.folder import unique_stems
from orgatk.sources.images import encode_png
from orgatk.synthesis.appearance import CLASSES
from orgatk.synthesis.sketch import sketch

log = logging.getLogger(__name__)

PIXELS_IN_PAGE = 200_000_000
"""Shared among the pictures, which holds a page of 1,000 images to some tens of megabytes."""
SIDES = 128, 4096
WITHIN_A_WELL = {"well", "site", "field", "fov", "tile", "position"}


def write_page(
    dataset: Dataset,
    path: Path,
    truth: Dataset | None = None,
    pattern: re.Pattern[str] | None = None,
    pixel_size: float | None = None,
) -> list[str]:
    """Returns the names of the images that could not be read."""
    each = list(reviews(dataset, truth))
    images, sketching = [review.image for review in each], _sketching(dataset)
    scale = Scale.of([image for image in images if image.is_outlined], pixel_size)
    side = int(np.clip(math.sqrt(PIXELS_IN_PAGE / len(each)), *SIDES))
    summary = {
        "title": Path(dataset.name).name,
        "unit": scale.unit,
        "columns": scale.columns,
        "categories": {category.id: category.name for category in dataset.categories},
        "threshold": dataset.threshold,
        "judged": truth is not None,
        "colours": COLOURS,
        "classes": dict(zip(CLASSES, overlay.CLASS_COLOURS.tolist(), strict=True)),
    }
    unreadable: list[str] = []
    head, _, tail = _template().partition("<!-- data -->")
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as page:
        page.write(head + _embedded("summary", summary))
        described = list(zip(each, fields_of(images, pattern), strict=True))
        for review, fields in track(described, "Reporting"):
            image, pixels = review.image, _read(review.image, unreadable)
            entry = _entry(review, pixels, scale) | _place(image, fields)
            if pixels is not None:
                entry["picture"] = _jpeg(overlay.shrunk(pixels, side))
            if sketching:
                entry["sketch"] = _jpeg(
                    overlay.shrunk(overlay.inked(sketch(image, sketching)), side)
                )
            page.write(_embedded("image", entry))
        page.write(tail)
    return unreadable


def write_overlays(
    dataset: Dataset, folder: Path, truth: Dataset | None = None, force: bool = False
) -> list[str]:
    """A PNG for each image. Returns the names of those that could not be read."""
    named = list(zip(reviews(dataset, truth), unique_stems(dataset.images), strict=True))
    sketching = _sketching(dataset)
    unreadable: list[str] = []
    with new_files(folder, force, protected=dataset.files) as write:
        for review, stem in track(named, "Drawing"):
            if (pixels := _read(review.image, unreadable)) is None:
                continue
            colours = {instance: COLOURS[verdict] for instance, verdict in review.verdicts.items()}
            picture = overlay.outlined(pixels, colours, numbered=review.image.objects)
            if sketching:
                picture = np.hstack([picture, overlay.inked(sketch(review.image, sketching))])
            write(f"{stem}_outlines.png", encode_png(picture))
    note_copies(folder, (f"{stem}_outlines.png" for _, stem in named))
    return unreadable


def _sketching(dataset: Dataset) -> Sketching | None:
    return dataset.provenance.sketches or dataset.provenance.drawn_from


def _read(image: Image, unreadable: list[str]) -> np.ndarray | None:
    try:
        return image.read()
    except UnreadableImageError as error:
        log.warning("%s", error)
        unreadable.append(image.name)
        return None


def _entry(review: Review, pixels: np.ndarray | None, scale: Scale) -> dict[str, Any]:
    image = review.image
    rows = measure_objects(image, pixels, scale) if image.is_outlined else []
    numbers = dict(zip(image.objects, rows, strict=False))
    objects = [
        {
            "id": instance.id,
            "verdict": verdict,
            "category": instance.category,
            "score": instance.score,
            "parent": instance.parent,
            "numbers": [_rounded(value) for value in numbers.get(instance, {}).values()],
            "at": instance.mask.centre.tolist(),
            "path": _path([instance.mask]),
        }
        for instance, verdict in review.verdicts.items()
    ]
    view = "".join(f", {key} {value}" for key, value in image.view.record().items())
    return {
        "name": image.name + view.removesuffix(", upright True"),
        "size": [image.width, image.height],
        "status": "counted" if image.is_outlined else image.status.value,
        "unexplained": image.unexplained if image.is_unexplained else None,
        "doubt": round(review.doubt, 4),
        "objects": objects,
        "ignored": _path([instance.mask for instance in image.instances if instance.ignored]),
    }


def _place(image: Image, fields: Fields) -> dict[str, Any]:
    """Images share a plate map if they agree in their folders and fields, but for the well."""
    well = fields.get("well", "")
    if not (position := well_position(well)):
        return {}
    others = [f"{key} {value}" for key, value in fields.items() if key not in WITHIN_A_WELL]
    folders = image.name.partition(well)[0].rpartition("/")[0]
    return {"well": position, "plate": " · ".join(filter(None, [folders, *others]))}


def _path(masks: Sequence[Mask]) -> str:
    """For SVG, in steps from one corner to the next, which take few characters."""
    steps = (np.diff(ring, axis=0, prepend=0) for mask in masks for ring in traced(mask))
    return "".join(
        "M{} {}l0 0 {}z".format(*ring[0], " ".join(map(str, ring[1:].ravel().tolist())))
        for ring in steps
    )


def _rounded(value: object) -> object:
    return float(f"{value:.5g}") if isinstance(value, float) else value


def _jpeg(picture: np.ndarray) -> str:
    data = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()


def _embedded(kind: str, value: Any) -> str:
    """With no "<", a name cannot end the element that holds it."""
    text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" class="{kind}">{text}</script>\n'


def _template() -> str:
    html, css, script = (
        (files("orgatk.analysis") / "page" / f"report.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    return html.replace("/* style */", css).replace("/* script */", script)

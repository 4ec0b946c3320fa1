"""One HTML file with every image, outline and number in it."""

import json
import logging
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from orgatk.analysis.overlay import CLASS_COLOURS
from orgatk.analysis.scale import Scale
from orgatk.outputs.atomic import replacing
from orgatk.progress import track
from orgatk.report.entries import Entry, details_of, summary_of
from orgatk.report.pictures import jpeg_quality, jpeg_url, picture_sides
from orgatk.report.places import Place
from orgatk.report.reading import Reader
from orgatk.report.review import COLOURS, NAMES, Reviews
from orgatk.synthesis.appearance import CLASSES

log = logging.getLogger(__name__)

SCRIPTS = (
    *("dom", "data", "state", "counts", "filters"),
    *("axes", "charts", "plates", "curves", "growth"),
    *("tooltip", "outlines", "gallery", "camera", "viewer"),
    *("controls", "main"),
)
"""They are joined in this order, and share one scope."""


def write_page(
    reviews: Reviews,
    places: Sequence[Place],
    curves: Sequence[Entry],
    scale: Scale,
    path: Path,
    full_size: bool = False,
) -> list[str]:
    """Returns the names of the images that could not be read."""
    reader, sides = Reader(reviews.dataset), picture_sides(reviews.each, full_size)
    quality = jpeg_quality(sides)
    _warn_of_shrinking(reviews, sides, full_size)
    head, _, tail = _template().partition("<!-- data -->")
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as page:
        page.write(head + _embedded("report", _about(reviews, scale, reader) | {"wells": curves}))
        rows = list(zip(reviews.each, places, sides, strict=True))
        for review, place, side in track(rows, "Reporting"):
            pixels, contours = reader.pixels(review.image), reader.contours(review.counted)
            summary = summary_of(review, reviews.thresholds, scale) | vars(place)
            details = details_of(review, pixels, scale) | {
                "picture": None if pixels is None else jpeg_url(pixels, side, quality),
                "contours": None if contours is None else jpeg_url(contours, side, quality),
            }
            page.write(_embedded("summary", summary | {"side": None if pixels is None else side}))
            page.write(_embedded("details", details))
        page.write(tail)
    return reader.unreadable


def _about(reviews: Reviews, scale: Scale, reader: Reader) -> Entry:
    dataset, classes = reviews.dataset, zip(CLASSES, CLASS_COLOURS.tolist(), strict=True)
    return {
        "title": Path(dataset.name).name,
        "unit": scale.unit,
        "timeUnit": dataset.provenance.time_unit,
        "categories": {category.id: category.name for category in dataset.categories},
        "thresholds": reviews.thresholds.scores.tolist(),
        "startLevel": reviews.thresholds.start,
        "recordedThreshold": reviews.thresholds.recorded,
        "hasTruth": reviews.has_truth,
        "verdicts": {key: {"name": NAMES[key], "colour": COLOURS[key]} for key in COLOURS},
        "contourClasses": dict(classes) if reader.sketching else None,
    }


def _warn_of_shrinking(reviews: Reviews, sides: Sequence[int], full_size: bool) -> None:
    images = (review.image for review in reviews.each)
    if smaller := [s for s, i in zip(sides, images, strict=True) if s < max(i.height, i.width)]:
        log.warning(
            "To keep the page quick, %d of its pictures are shrunk, to as little as %d px. %s",
            len(smaller),
            min(smaller),
            "`-o DIR/` writes them whole" if full_size else "--full-size keeps them whole",
        )


def _embedded(kind: str, value: Any) -> str:
    """With no "<", a name cannot end the element that holds it."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f'<script type="application/json" class="{kind}">{text}</script>\n'


def _template() -> str:
    def asset(name: str) -> str:
        return (files("orgatk.report") / "assets" / name).read_text("utf-8")

    script = "\n".join(['"use strict";', *(asset(f"{name}.js") for name in SCRIPTS)])
    styled = asset("report.html").replace("/* style */", asset("report.css"))
    return styled.replace("/* script */", script)

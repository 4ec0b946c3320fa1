"""A PNG for each image, with its outlines and a legend."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from orgatk.analysis.overlay import FONT, outlined
from orgatk.data.dataset import Instance
from orgatk.imaging.palette import colour
from orgatk.outputs.atomic import new_files
from orgatk.outputs.copies import note_copies
from orgatk.progress import track
from orgatk.report.reading import Reader
from orgatk.report.review import COLOURS, NAMES, Review, Reviews
from orgatk.sources.folder import unique_stems
from orgatk.sources.images import encode_png

Colour = tuple[int, ...]
BACKGROUND, WHITE = (28, 37, 48), (255, 255, 255)


def write_overlays(
    reviews: Reviews, folder: Path, ids: bool = True, force: bool = False
) -> list[str]:
    """Returns the names of the images that could not be read."""
    dataset, reader = reviews.dataset, Reader(reviews.dataset)
    names = [f"{stem}_outlines.png" for stem in unique_stems(dataset.images)]
    with new_files(folder, force, protected=dataset.files) as write:
        for review, name in track(list(zip(reviews.each, names, strict=True)), "Drawing"):
            if (pixels := reader.pixels(review.image)) is None:
                continue
            colours, legend = _colours(reviews, review)
            labels = {find: _label(find) for find in review.counted.objects if ids}
            picture = outlined(pixels, colours, labels=labels)
            if (contours := reader.contours(review.counted)) is not None:
                picture = np.hstack([picture, contours])
            write(name, encode_png(_above_legend(picture, legend | _notes(reviews, review))))
    note_copies(folder, names)
    return reader.unreadable


def _label(find: Instance) -> str:
    return f"T{find.track.id}" if find.track else str(find.id)


def _colours(reviews: Reviews, review: Review) -> tuple[dict[Instance, Colour], dict[str, Colour]]:
    """Of each outline, and of each line of the legend. Errors matter more than tracks."""
    verdicts = reviews.verdicts(review)
    tracks = {i: i.track.id for i in verdicts if i.track and not reviews.has_truth}
    colours = {i: colour(tracks[i]) if i in tracks else COLOURS[v] for i, v in verdicts.items()}
    drawn = [verdict for instance, verdict in verdicts.items() if instance not in tracks]
    legend: dict[str, Colour] = {
        f"{name}: {drawn.count(verdict)}": COLOURS[verdict]
        for verdict, name in NAMES.items()
        if verdict in drawn
    }
    if tracks:
        legend[f"one colour a track: {len(tracks)}"] = WHITE
    return colours, legend


def _notes(reviews: Reviews, review: Review) -> dict[str, Colour]:
    image, thresholds = review.counted, reviews.thresholds
    threshold = thresholds.scores[thresholds.start]
    notes = {
        image.status.value: not image.is_outlined,
        "nothing found": image.is_outlined and not image.objects,
        "much is unexplained": image.is_unexplained,
        f"score {threshold:g} or more": threshold > 0,
    }
    return {note: WHITE for note, holds in notes.items() if holds}


def _above_legend(picture: np.ndarray, legend: Mapping[str, Colour]) -> np.ndarray:
    """The legend goes below, so that it hides nothing and every pixel keeps its place."""
    height, width = picture.shape[:2]
    size = max(width / 2000, 0.4)
    gap, line = round(20 * size), round(48 * size)
    lengths = [cv2.getTextSize(text, FONT, size, 1)[0][0] for text in legend]
    width = max(width, max(lengths, default=0) + 2 * gap)
    corners, x, y = [], gap, height + line
    for length in lengths:
        if x + length > width - gap:
            x, y = gap, y + line
        corners.append((x, y - line // 4))
        x += length + 3 * gap
    sheet = np.full((y, width, 3), BACKGROUND, np.uint8)
    sheet[:height, : picture.shape[1]] = picture
    for corner, (text, ink) in zip(corners, legend.items(), strict=True):
        cv2.putText(sheet, text, corner, FONT, size, ink, round(2 * size), cv2.LINE_AA)
    return sheet

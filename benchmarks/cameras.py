"""How counts and areas change when the same images come from another camera or exporter."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from benchmarks.harness import print_table
from orgatk.data.dataset import Dataset, Image
from orgatk.formats.datasets import read_dataset
from orgatk.imaging.light import as_channels
from orgatk.inference.predict import predict_dataset
from orgatk.models.device import choose_device
from orgatk.models.model_file import load_segmenter
from orgatk.simulation.camera import caption
from orgatk.sources import tiff
from orgatk.sources.images import EncodedImage

Camera = Callable[[np.ndarray], np.ndarray]


def with_holes(grey: np.ndarray) -> np.ndarray:
    holed = grey.copy()
    holed[50::100, 50::100], holed[:, 75] = np.nan, -9999
    return holed


def on_a_turned_canvas(grey: np.ndarray) -> np.ndarray:
    padded = np.pad(grey, len(grey) // 4)
    turn = cv2.getRotationMatrix2D((len(padded) / 2,) * 2, 20, 1)
    return cv2.warpAffine(padded, turn, padded.shape[::-1], flags=cv2.INTER_CUBIC).clip(0).round()


def captioned(grey: np.ndarray) -> np.ndarray:
    """Below the picture, where it hides nothing."""
    ink = caption(grey.shape[1], np.random.default_rng(int(grey.sum())))
    ink = np.roll(ink, -int(ink.any(1).argmax()) + 10, 0)[:80]
    return np.vstack([grey, np.median(grey[-5:]) * (1 - ink) + 255 * ink]).round()


def enlarged(zoom: float) -> Camera:
    return lambda grey: cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)


CAMERAS: dict[str, tuple[Camera, float]] = {
    "A dark level of 1,000": (lambda grey: grey + 1000, 1),
    "Inverted": (lambda grey: 255 - grey, 1),
    "NaN and a dead column": (with_holes, 1),
    "Turned, on a black canvas": (on_a_turned_canvas, 1),
    "A caption": (captioned, 1),
    **{f"Enlarged {zoom} times": (enlarged(zoom), zoom) for zoom in (1.1, 1.3, 3)},
}


def main(
    images: Annotated[Path, typer.Argument(help="A data set or folder of 8-bit images.")],
    models: Annotated[list[Path], typer.Argument(help="Model files, or builtin.")],
    count: int = 20,
) -> None:
    plate = read_dataset(images).sample(count)
    loaded = [load_segmenter(path, choose_device()) for path in models]

    def taken(image: Image, camera: Camera) -> Image:
        pixels = camera(as_channels(image.read(), 1)[..., 0]).astype(np.float32)
        source = EncodedImage(tiff.encode(pixels))
        return replace(image, height=len(pixels), width=pixels.shape[1], pixels=source)

    def totals(camera: Camera, zoom: float) -> np.ndarray:
        seen = Dataset(tuple(taken(image, camera) for image in plate.images))
        found = (predict_dataset(seen, model).objects for model in loaded)
        return np.array([(len(f), sum(i.mask.area for i in f) / zoom**2) for f in found]).ravel()

    clean = totals(lambda grey: grey, 1)
    print_table(
        ("Images", *(f"{path.stem}: {what}, %" for path in models for what in ("count", "area"))),
        (
            [name, *(f"{100 * change:+.0f}" for change in totals(*case) / clean - 1)]
            for name, case in CAMERAS.items()
        ),
    )


if __name__ == "__main__":
    typer.run(main)

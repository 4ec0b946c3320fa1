"""The README's picture: the built-in model's outlines on simulated fields that it has not seen."""

from pathlib import Path

import numpy as np
import PIL.Image
import typer

from orgatk.analysis.overlay import outlined
from orgatk.builtin import BUILTIN
from orgatk.inference.predict import predict_dataset
from orgatk.models.model_file import load_segmenter
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.report.review import COLOURS
from orgatk.simulation.scene import Request

SIDE = 320
LOOKS = (
    Request(SIDE, 14, diameter=56, morphology="cystic", optics="oblique"),
    Request(SIDE, 7, 0.1, diameter=56, morphology="budded"),
    Request(SIDE, 12, 0.1, morphology="dense", optics="phase"),
    Request(SIDE, 14, 0.1, morphology="budded", optics="fluorescence", color=True),
)


def main(path: Path, seed: int = 20_000) -> None:
    model, panels = load_segmenter(BUILTIN), []
    for look in LOOKS:
        [image] = predict_dataset(simulate_dataset(1, look.scene, seed), model).images
        panels.append(outlined(image.read(), dict.fromkeys(image.objects, COLOURS["found"])))
    PIL.Image.fromarray(np.hstack(panels)).save(path, quality=88, subsampling=0)


if __name__ == "__main__":
    typer.run(main)

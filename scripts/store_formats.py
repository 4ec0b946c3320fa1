"""Write a tiny data set and three tiny models in today's formats, for later releases to open."""

import lzma
from dataclasses import replace
from pathlib import Path

import torch
import typer

from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.inference.predict import predict_dataset
from orgatk.models.model_file import save_segmenter
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.presets import FAST, FAST_DISKMASK, GeneratorConfig
from orgatk.simulation.scene import Scene
from orgatk.synthesis.painter import save_painter, synthesize
from orgatk.synthesis.sketch import contour_set
from orgatk.training.gan import train_gan
from orgatk.training.options import TrainingOptions
from orgatk.training.schedule import Limit
from orgatk.training.teacher import train_teacher

SCENE = Scene(96, 3)
TINY = replace(
    FAST,
    segmenter=replace(FAST.segmenter, pyramid_channels=16, box_width=32),
    generator=GeneratorConfig(channels=4, max_channels=8),
)


def coarsen(model: torch.nn.Module) -> None:
    """With a few levels a layer, the weights compress to a size that suits a repository."""
    for weights in model.state_dict().values():
        if weights.ndim > 1 and weights.numel() > 2000:
            step = weights.std() * (1.5 if weights.numel() > 100_000 else 0.5)
            weights.copy_((weights / step).round() * step + 0.0)


def main(folder: Path) -> None:
    labeled, options = simulate_dataset(40, SCENE), TrainingOptions(TINY, Limit(steps=600))
    model = train_teacher(labeled, options)
    painter = train_gan(
        contour_set([labeled], "contours")[0], replace(options, limit=Limit(steps=50))
    )
    coarsen(model)
    save_segmenter(model, folder / "segmenter.safetensors")
    disks = train_teacher(labeled, replace(options, preset=FAST_DISKMASK, limit=Limit(steps=150)))
    coarsen(disks)
    save_segmenter(disks, folder / "diskmask.safetensors")
    save_painter(painter, folder / "generator.safetensors")

    write_dataset(simulate_dataset(2, SCENE, seed=1), folder / "truth.h5")
    truth = read_dataset(folder / "truth.h5")
    for name, each in ("found.json", model), ("found-by-diskmask.json", disks):
        write_dataset(
            replace(predict_dataset(truth, each), root=None, made_with=None), folder / name
        )
        text = (folder / name).read_text()
        (folder / name).write_text(text.replace(str(folder.resolve()), "/moved"))
    write_dataset(replace(synthesize(truth, painter), made_with=None), folder / "drawn.h5")

    for path in folder.glob("*.safetensors"):
        path.with_suffix(".safetensors.xz").write_bytes(lzma.compress(path.read_bytes()))
        path.unlink()


if __name__ == "__main__":
    typer.run(main)

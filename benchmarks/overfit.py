"""Whether the `paper` preset's network and optimiser can learn one simulated image."""

import logging
from dataclasses import replace

import typer

from orgatk.choices import TAIL_SCORE
from orgatk.inference.predict import predict_dataset
from orgatk.models.device import choose_device
from orgatk.pipeline.evaluation import evaluate
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.presets import PAPER
from orgatk.simulation.scene import Scene
from orgatk.training.options import TrainingOptions
from orgatk.training.schedule import Limit
from orgatk.training.teacher import train_teacher


def main(steps: int = 300, batch: int = 1) -> None:
    """With one image, the paper's batch of four would only repeat it."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    image = simulate_dataset(1, Scene(size=128, objects=4), seed=1)
    preset = replace(PAPER, training=replace(PAPER.training, teacher_batch=batch))
    model = train_teacher(
        image, TrainingOptions(preset, Limit(steps=steps), device=choose_device())
    )
    print(
        len(image.objects),
        "objects:",
        evaluate(image, predict_dataset(image, model, TAIL_SCORE)).scores,
    )


if __name__ == "__main__":
    typer.run(main)

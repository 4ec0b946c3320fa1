"""Train the built-in model on simulated fields, and put it in the package."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
import typer
from torch import Tensor, nn

from orgatk import builtin
from orgatk.data.dataset import ORGANOID
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.models.card import Card, TrainingRecord
from orgatk.models.device import choose_device, on_device
from orgatk.models.maskrcnn.network import MaskRCNN
from orgatk.models.model_file import load_segmenter, save_segmenter
from orgatk.models.segmenter import Segmenter
from orgatk.pipeline.simulation import simulate_dataset
from orgatk.presets import DEFAULT, FOR_BUILTIN, MaskRCNNConfig
from orgatk.resuming.checkpoint import Checkpoint
from orgatk.simulation.scene import Request
from orgatk.training.options import TrainingOptions
from orgatk.training.sampler import Sources
from orgatk.training.schedule import Limit
from orgatk.training.supervised import SupervisedObjective, fit

FIELD_SIDE = 384
PREPROCESSING = Preprocessing(
    contrast=0.25, diameter=33.5, length=36, largest=128, softness=0.0, trusts_zero=False
)
# These two were chosen on the real images that docs/builtin.md names. Real rims are bolder than
# simulated ones, and labelling tools put an outline up to half a pixel off its object.
ON_REAL_IMAGES = replace(PREPROCESSING, contrast=0.3, largest=96, label_offset=(0.25, 0.25))
THRESHOLD = 0.45
IDLE_SHARE = 0.002


def main(
    steps: int = 16_000,
    fields: int = 6_000,
    init: Annotated[Path | None, typer.Option(help="Carry on from this, not ImageNet.")] = None,
    seed: int = 0,
    device: str = "auto",
    work: Annotated[Path, typer.Option(help="Keeps what resuming needs.")] = Path(
        "results/builtin"
    ),
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    simulated, place = work / f"fields-{fields}-{seed}.h5", choose_device(device)
    if not simulated.exists():
        scene = Request(FIELD_SIDE, varied=True).scene
        write_dataset(simulate_dataset(fields, scene, seed), simulated)
    sources = Sources(list(read_dataset(simulated).images), [], [])

    assert isinstance(FOR_BUILTIN.segmenter, MaskRCNNConfig)
    model = MaskRCNN(FOR_BUILTIN.segmenter, Card((ORGANOID,), PREPROCESSING))
    earlier = load_segmenter(init) if init else None
    if earlier:
        model.load_state_dict(earlier.state_dict())
    else:
        model.load_imagenet(None)
    checkpoint = Checkpoint(work / "builtin.safetensors", repr((steps, fields, init, seed)))
    options = TrainingOptions(FOR_BUILTIN, Limit(steps=steps), seed, place, checkpoint=checkpoint)
    objective = SupervisedObjective(on_device(model, place), sources, FOR_BUILTIN.training)
    objective.unchecked = False  # Blurred and faint objects are unlabelled on purpose.
    trained = fit(objective, options, "Built-in model")
    install(trained, steps + (earlier.card.training.steps if earlier else 0))
    checkpoint.remove()


@torch.no_grad()
def revive_idle_units(model: MaskRCNN) -> None:
    """Half of the box head's units end up never firing, and a user's categories need them.

    They get new weights. What reads them gets zeros, so the model's results stay as they were.
    """
    first, second, last = (layer for layer in model.box_head.layers if isinstance(layer, nn.Linear))
    outputs: dict[nn.Module, list[Tensor]] = {first: [], second: []}
    hooks = [
        layer.register_forward_hook(lambda layer, _, output: outputs[layer].append(output))
        for layer in outputs
    ]
    for image in simulate_dataset(200, Request(256, varied=True).scene).images:
        shading = torch.from_numpy(PREPROCESSING.shading_of(image)).permute(2, 0, 1)[None]
        features = model.encode(shading.to(model.device))
        model.detect(features, (256, 256), 1, shortest=torch.zeros(1, device=model.device))
    for hook in hooks:
        hook.remove()
    torch.manual_seed(0)
    for layer, reader in (first, second), (second, last):
        idle = (torch.cat(outputs[layer]) > 0).float().mean(0) < IDLE_SHARE
        layer.weight[idle] = torch.randn_like(layer.weight[idle]) / layer.in_features**0.5
        layer.bias[idle] = 0
        reader.weight[:, idle] = 0


def install(model: Segmenter, steps: int) -> None:
    assert isinstance(model, MaskRCNN)
    revive_idle_units(model.eval())
    record = TrainingRecord(DEFAULT.name, steps=steps)
    model.card = replace(
        model.card,
        preprocessing=ON_REAL_IMAGES,
        threshold=THRESHOLD,
        trained_on=(),
        training=record,
    )
    save_segmenter(model, builtin.WEIGHTS, half=True)
    builtin.CHECKSUM.write_text(builtin.sha256_of(builtin.WEIGHTS) + "\n")


if __name__ == "__main__":
    typer.run(main)

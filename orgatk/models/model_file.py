"""A model is one safetensors file: its weights, and a JSON header with all else."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from orgatk import __version__
from orgatk.builtin import BUILTIN, located
from orgatk.errors import OrgatkError
from orgatk.models.card import Card, as_tuples
from orgatk.models.device import on_device
from orgatk.models.header import FORMAT_VERSION, HEADER_KEY, read_header, reference
from orgatk.models.segmenter import Segmenter
from orgatk.outputs.atomic import write_whole
from orgatk.presets import DEFAULT


def segmenter_class(architecture: str) -> type[Segmenter]:
    """Each is imported on demand, since their libraries load slowly."""
    if architecture == "maskrcnn":
        from orgatk.models.maskrcnn.network import MaskRCNN

        return MaskRCNN
    if architecture == "diskmask":
        from orgatk.models.diskmask.network import DiskMask

        return DiskMask
    raise ValueError(f"unknown architecture {architecture!r}")


def save_segmenter(model: Segmenter, path: Path, half: bool = False) -> None:
    """With `half`, the large tensors are stored in 16 bits."""
    header: dict[str, Any] = {"architecture": model.architecture, "config": asdict(model.config)}
    header |= model.card.record()
    save(model, path, "segmenter", header, half)
    model.file = reference(path)


def load_segmenter(path: Path | str, device: torch.device | str = "cpu") -> Segmenter:
    with loading(path := Path(path), "segmenter") as (header, weights):
        architecture = segmenter_class(header["architecture"])
        config = architecture.config_type(**as_tuples(header["config"]))
        if path == BUILTIN:  # So that the preset can be tuned without shipping new weights.
            config = DEFAULT.segmenter
        model = architecture(config, Card.parse(header))
        model.load_state_dict(weights)
    model.file = reference(path)
    return on_device(model, device).eval()


def save(
    model: torch.nn.Module, path: Path, kind: str, header: dict[str, Any], half: bool = False
) -> None:
    weights = {
        name: (tensor.half() if half and tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in model.state_dict().items()
    }
    header = {"format": FORMAT_VERSION, "version": __version__, "kind": kind, **header}
    write_whole(path, safetensors.torch.save(weights, {HEADER_KEY: json.dumps(header)}))


@contextmanager
def loading(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, torch.Tensor]]]:
    header = read_header(path, kind)
    try:
        yield header, safetensors.torch.load_file(located(path))
    except (
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
        AttributeError,
        ArithmeticError,
    ) as error:
        raise OrgatkError(f"{path} is damaged: its weights and header do not agree.") from error

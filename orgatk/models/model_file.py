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
from orgatk.builtin import located
from orgatk.data.dataset import Category
from orgatk.errors import OrgatkError
from orgatk.formats.atomic import write_whole
from orgatk.models.architectures import segmenter_class
from orgatk.models.device import on_device
from orgatk.models.framing import Framing
from orgatk.models.header import FORMAT_VERSION, HEADER_KEY, read_header, reference
from orgatk.models.segmenter import Card, Segmenter


def save_segmenter(model: Segmenter, path: Path, half: bool = False) -> None:
    """With `half`, the large tensors are stored in 16 bits."""
    card = asdict(model.card) | {"categories": [(c.id, c.name) for c in model.card.categories]}
    header: dict[str, Any] = {
        "architecture": model.architecture,
        "config": asdict(model.config),
        "card": card,
    }
    header["notes"] = card.pop("notes")
    save(model, path, "segmenter", header, half)
    model.file = reference(path)


def load_segmenter(path: Path, device: torch.device | str = "cpu") -> Segmenter:
    with loading(path, "segmenter") as (header, weights):
        architecture, card = segmenter_class(header["architecture"]), as_tuples(header["card"])
        card["categories"] = tuple(Category(*entry) for entry in card["categories"])
        card["framing"] = Framing(**card["framing"])
        card["notes"] = header["notes"]
        model = architecture(architecture.config_type(**as_tuples(header["config"])), Card(**card))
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


def as_tuples(value: Any) -> Any:
    """JSON's lists as the tuples that frozen dataclasses hold."""
    if isinstance(value, dict):
        return {key: as_tuples(item) for key, item in value.items()}
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value

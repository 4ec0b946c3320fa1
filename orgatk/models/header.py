"""A model file's header, read without importing torch, so that a wrong file is refused at once."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import safetensors

from orgatk import limits
from orgatk.builtin import BUILTIN, located, require_intact, sha256_of
from orgatk.choices import Architecture, PresetName, can_unmix
from orgatk.data.dataset import Dataset
from orgatk.data.provenance import ModelReference
from orgatk.errors import OrgatkError
from orgatk.formats.json_file import parsing
from orgatk.models.card import Card

FORMAT_VERSION = 2
MODEL_SUFFIXES = {".safetensors"}
HEADER_KEY = "orgatk"
BACKBONES = (
    "convnext_atto.d2_in1k",
    "mobilenetv4_conv_small.e2400_r224_in1k",
    "resnet50.tv_in1k",
)
"""Every one that a release has trained. None is ever removed, since stored models name them."""
MADE_BY = {"segmenter": "train-teacher or train-student", "generator": "train-gan"}


def read_header(path: Path, kind: str) -> dict[str, Any]:
    """`kind` is the kind of model that the caller needs."""
    if path == BUILTIN:
        require_intact()
    elif not path.is_file():
        raise OrgatkError(f"{path}: no such model file.")
    try:
        header = _metadata(path)
        version, found = int(header["format"]), header["kind"]
    except safetensors.SafetensorError:
        raise OrgatkError(f"{path} is truncated or is not a safetensors model.") from None
    except (KeyError, ValueError, TypeError, OverflowError, RecursionError):
        raise OrgatkError(
            f"{path} is not an orgatk model. Give one from {MADE_BY[kind]}."
        ) from None
    if version > FORMAT_VERSION:
        raise OrgatkError(f"{path} is in model format {version}. Upgrade orgatk to open it.")
    if found != kind:
        raise OrgatkError(f"{path} is a {found}, not a {kind}. Give a model from {MADE_BY[kind]}.")
    with parsing(str(path), "its header"):
        _require_modest(header)
    return header


def read_card(path: Path) -> Card:
    header = read_header(path, "segmenter")
    with parsing(str(path), "its header"):
        return Card.parse(header)


def read_architecture(path: Path) -> Architecture:
    header = read_header(path, "segmenter")
    with parsing(str(path), "its header"):
        return header["architecture"]


def work_of(path: Path) -> str | None:
    """The digest of the inputs and settings that a model was trained from, if it is a model."""
    with suppress(safetensors.SafetensorError, KeyError, ValueError, TypeError):
        return _metadata(path)["notes"]["work"]
    return None


def reference(path: Path) -> ModelReference:
    return ModelReference(path, sha256_of(path))


def recorded_model(dataset: Dataset) -> Path:
    """The model that made a data set, if it is still as it was."""
    if not (recorded := dataset.made_with):
        raise OrgatkError(f"{dataset.name} does not record a model. Give one with --model.")
    if not located(recorded.path).is_file():
        raise OrgatkError(
            f"{recorded.path}, which made {dataset.name}, is gone. Give --model, such as builtin."
        )
    if reference(recorded.path) != recorded:
        raise OrgatkError(
            f"{recorded.path} has changed since it made {dataset.name}. Make the labels again, "
            "or choose a model with --model."
        )
    return recorded.path


def model_to_unmix(dataset: Dataset) -> Path:
    """The one that made a data set if that can unmix, and otherwise the built-in one."""
    if not dataset.made_with or dataset.made_with.path == BUILTIN:
        return BUILTIN
    path = recorded_model(dataset)
    return path if can_unmix(read_architecture(path)) else BUILTIN


def _metadata(path: Path) -> Any:
    with safetensors.safe_open(located(path), "numpy") as file:
        return json.loads((file.metadata() or {})[HEADER_KEY])


def _require_modest(header: dict[str, Any]) -> None:
    """A network is built from its header, so a small file could claim an enormous one."""
    config, preprocessing = header["config"], header.get("card", header)["framing"]
    # timm would also take a folder or a web address for a name.
    if header["kind"] == "segmenter" and config["backbone"] not in BACKBONES:
        raise ValueError(f"{config['backbone']!r} is not a backbone that this orgatk has")
    for name, value in config.items():
        numbers = [float(number) for number in re.findall(r"\d[\d.e+-]*", f"{value}")]
        if not isinstance(value, str):
            most = limits.MODEL_DEPTHS.get(name, limits.MODEL_WIDTH)
            limits.require_at_most(max([len(numbers), *numbers]), most, name)
    low, high = limits.MODEL_SCALES
    if not (low <= preprocessing["scale"] <= high and preprocessing["channels"] in (1, 3)):
        raise ValueError(f"its scale must be from {low} to {high}, and its channels 1 or 3")
    if (size := preprocessing.get("pixel_size")) is not None and not size > 0:
        raise ValueError("its pixel size must be over 0")
    if header["notes"].get("preset", "default") not in get_args(PresetName):
        raise ValueError("its preset is not one that this orgatk has")

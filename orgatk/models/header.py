"""A model file's header, read without importing torch, so that a wrong file is refused at once."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors

from orgatk.data.dataset import Dataset, ModelReference
from orgatk.errors import OrgatkError

FORMAT_VERSION = 1
HEADER_KEY = "orgatk"
MADE_BY = {"segmenter": "train-teacher or train-student", "generator": "train-gan"}


def read_header(path: Path, kind: str) -> dict[str, Any]:
    """`kind` is the kind of model that the caller needs."""
    if not path.is_file():
        raise OrgatkError(f"{path}: no such model file.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[HEADER_KEY])
        version, found = header["format"], header["kind"]
    except safetensors.SafetensorError:
        raise OrgatkError(f"{path} is truncated or is not a safetensors model.") from None
    except (KeyError, ValueError):
        raise OrgatkError(
            f"{path} is not an orgatk model. Give one from {MADE_BY[kind]}."
        ) from None
    if version > FORMAT_VERSION:
        raise OrgatkError(f"{path} is in model format {version}. Upgrade orgatk to open it.")
    if found != kind:
        raise OrgatkError(f"{path} is a {found}, not a {kind}. Give a model from {MADE_BY[kind]}.")
    return header


def reference(path: Path) -> ModelReference:
    with path.open("rb") as file:
        return ModelReference(path, hashlib.file_digest(file, "sha256").hexdigest())


def recorded_model(dataset: Dataset) -> Path:
    """The model that made a data set, if it is still as it was."""
    if not (recorded := dataset.made_with):
        raise OrgatkError(f"{dataset.name} does not record a model. Give one with --model.")
    if not recorded.path.is_file():
        raise OrgatkError(f"{recorded.path}, which made {dataset.name}, is gone. Give --model.")
    if reference(recorded.path) != recorded:
        raise OrgatkError(
            f"{recorded.path} has changed since it made {dataset.name}. Make the labels again, "
            "or choose a model with --model."
        )
    return recorded.path

"""ImageNet weights, from Hugging Face's cache or a file."""

import logging
from pathlib import Path
from typing import Any

from orgatk.errors import OrgatkError

WEIGHTS_FILE = "model.safetensors"
INCEPTION = "inception_v3.tv_in1k"
# Brings shading, whose spread is 1 inside objects, to about that of ImageNet's pictures.
INPUT_GAIN = 0.5


def fetch(name: str) -> Path:
    """The cached weights of a timm model. The network is asked only where they are missing."""
    import huggingface_hub

    repository = f"timm/{name}"
    cached = huggingface_hub.try_to_load_from_cache(repository, WEIGHTS_FILE)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, WEIGHTS_FILE))
    except Exception as error:  # The error types change with the hub client's HTTP library.
        raise OrgatkError(
            f"Cannot download {repository} from Hugging Face ({type(error).__name__}). Run "
            "`orgatk download` where there is a network, or give --weights FILE."
        ) from error


def create_pretrained(name: str, weights: Path | None, **options: Any) -> Any:
    """A timm model, with its weights from `weights` or else from the cache."""
    import timm

    logging.getLogger("timm").setLevel(logging.ERROR)  # It lists the classifier that we leave out.
    file = weights or fetch(name)
    try:
        overlay = {"file": str(file)}
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except Exception as error:  # timm passes on whatever its loaders raise.
        raise OrgatkError(f"{file} does not hold the weights of {name}.") from error


def freeze_depthwise(trunk: Any) -> None:
    """Their gradients take a quarter of a step on a CPU, and ImageNet's filters serve as well."""
    for layer in trunk.modules():
        if getattr(layer, "groups", 1) > 1:
            layer.requires_grad_(False)

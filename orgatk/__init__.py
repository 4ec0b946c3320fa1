"""Outline every organoid in brightfield images, overlaps included, with few labels or none.

>>> import orgatk
>>> pixels = orgatk.simulate(size=192, objects=6).pixels  # or any numpy array
>>> found = orgatk.Model.load().predict(pixels)
>>> found.to_labels().shape
(192, 192)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orgatk.api.calls import score, simulate, track, train
    from orgatk.api.files import read, write
    from orgatk.api.instances import Instances
    from orgatk.api.model import Model
    from orgatk.errors import OrgatkError

__version__ = "0.1.0"
__all__ = [
    "Instances",
    "Model",
    "OrgatkError",
    "read",
    "score",
    "simulate",
    "track",
    "train",
    "write",
]

# Each is imported when it is first used, so that the command line starts at once.
_HOMES = {
    "Instances": "api.instances",
    "Model": "api.model",
    "OrgatkError": "errors",
    **dict.fromkeys(("read", "write"), "api.files"),
    **dict.fromkeys(("score", "simulate", "track", "train"), "api.calls"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'orgatk' has no attribute {name!r}")
    return getattr(import_module(f"orgatk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

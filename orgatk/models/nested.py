"""Tensors inside dataclasses, tuples and dicts, such as a batch or a network's features."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from torch import Tensor

Nest = TypeVar("Nest")


def mapped(change: Callable[[Tensor], Tensor], nest: Nest) -> Nest:
    """The same structure, with each of its tensors changed."""
    whole: Any = nest
    if isinstance(nest, Tensor):
        whole = change(nest)
    elif isinstance(nest, tuple):
        whole = tuple(mapped(change, part) for part in nest)
    elif parts := {name: mapped(change, part) for name, part in _parts(nest).items()}:
        whole = parts if isinstance(nest, dict) else replace(whole, **parts)
    return whole


def tensors_of(nest: object) -> list[Tensor]:
    return [leaf for leaf in _leaves(nest) if isinstance(leaf, Tensor)]


def signature(nest: object) -> Hashable:
    """All that there is to it but the values in its tensors."""
    return tuple(
        (leaf.shape, leaf.dtype) if isinstance(leaf, Tensor) else leaf for leaf in _leaves(nest)
    )


def _leaves(nest: object) -> Iterator[object]:
    if parts := _parts(nest):
        for part in parts.values():
            yield from _leaves(part)
    else:
        yield nest


def _parts(nest: object) -> dict[Any, Any]:
    if is_dataclass(nest):
        return {field.name: getattr(nest, field.name) for field in fields(nest)}
    if isinstance(nest, tuple):
        return dict(enumerate(nest))
    return nest if isinstance(nest, dict) else {}

"""JSON text, with errors that name the file."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from orgatk import limits
from orgatk.errors import OrgatkError
from orgatk.formats import collector


def read_bytes(path: Path) -> bytes:
    with parsing(str(path), "its size"):
        limits.require_at_most(path.stat().st_size, limits.DOCUMENT_BYTES, "bytes")
    return path.read_bytes()


@collector.paused()
def loads(data: bytes, name: str, object_hook: Callable[[dict], Any] | None = None) -> Any:
    # msgspec is twice as quick, but strict. Real files also come with NaN, a BOM or in UTF-16.
    if object_hook is None:
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(data)
    if not data.strip():
        raise OrgatkError(f"{name} is empty.")
    try:
        return json.loads(data, object_hook=object_hook)
    except ValueError as error:
        raise OrgatkError(f"{name} is truncated or is not JSON ({error}).") from None
    except RecursionError:
        raise OrgatkError(f"{name} is nested deeper than any file of labels.") from None


@contextmanager
def parsing(name: str, part: str) -> Iterator[None]:
    """Turn a malformed part of a JSON file into an error that names it."""
    try:
        yield
    except KeyError as error:
        raise OrgatkError(f"{name}: {part} has no {error}.") from None
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
        raise OrgatkError(f"{name}: {part} cannot be used: {error}.") from None


def dumps(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"

"""JSON text, with errors that name the file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from orgatk.errors import OrgatkError


def loads(data: bytes, name: str) -> Any:
    if not data.strip():
        raise OrgatkError(f"{name} is empty.")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise OrgatkError(f"{name} is truncated or is not JSON ({error}).") from None


@contextmanager
def parsing(name: str, part: str) -> Iterator[None]:
    """Turn a malformed part of a JSON file into an error that names it."""
    try:
        yield
    except KeyError as error:
        raise OrgatkError(f"{name}: {part} has no {error}.") from None
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
        raise OrgatkError(f"{name}: {part} is malformed: {error}.") from None


def dumps(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"

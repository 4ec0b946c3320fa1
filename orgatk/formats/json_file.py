"""JSON text, with errors that name the file."""

import json
from typing import Any

from orgatk.errors import OrgatkError


def loads(data: bytes, name: str) -> Any:
    if not data.strip():
        raise OrgatkError(f"{name} is empty.")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise OrgatkError(f"{name} is truncated or is not JSON ({error}).") from None


def dumps(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"

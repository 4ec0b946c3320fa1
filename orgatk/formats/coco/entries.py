"""What all the entries of a document have in common."""

from collections.abc import Collection
from typing import Any

FORMAT_VERSION = 2
UNEXPLAINED = "unexplained_share"
Json = dict[str, Any]


def key_of(value: Any) -> str:
    """An id as text, the same whether it was written as 3, "3" or, as tables do, 3.0."""
    return str(value).removesuffix(".0")


def whole_number(value: Any) -> int | None:
    if type(value) is int:
        return value if value >= 0 else None
    return int(key) if (key := key_of(value)).isdecimal() else None


def without(entry: Json, keys: Collection[str]) -> Json:
    return {key: value for key, value in entry.items() if key not in keys}

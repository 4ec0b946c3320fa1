"""People's labels are never replaced without --force."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from orgatk.choices import PIPE
from orgatk.errors import OrgatkError
from orgatk.formats import coco, datasets, hdf5
from orgatk.launch import command_line

DERIVING = {"contours", "augment", "synth", "simulate"}
"""Commands whose outlines nobody drew, or that stand in another file too."""


def require_replaceable(path: Path, sources: Sequence[Path]) -> None:
    """A command may replace what it wrote itself, from the same `sources`."""
    if not path.exists() or not path.stat().st_size:
        return
    try:
        document = datasets.read_document(path)
        record = coco.own_record(document, str(path)) if coco.is_coco(document) else {}
    except OrgatkError:
        # A damaged file may still be mended by hand.
        if path.suffix.lower() not in hdf5.SUFFIXES and b'"segmentation"' not in path.read_bytes():
            return
        document, record = None, {}
    if not record:
        if document is None or _has_shapes(document):
            raise OrgatkError(
                f"{path} holds another tool's labels or data. Give -o another name, or --force."
            )
    elif coco.holds_labels(document) and not _is_derived(record, sources):
        raise OrgatkError(
            f"{path} holds people's labels. Give -o another name, or --force to replace them."
        )


def _has_shapes(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    keys = {"annotations", "segmentation", "shapes", "objects", "features", "geometry"}
    return isinstance(first, dict) and any(first.get(key) for key in keys)


def _is_derived(record: dict[str, Any], sources: Sequence[Path]) -> bool:
    with suppress(ValueError):
        _, earlier, *words = shlex.split(str(record.get("command", "")))
        same_command = shlex.split(command_line.get() or "")[1:2] == [earlier]
        same_sources = PIPE not in sources and set(sources) <= set(map(Path, words))
        return earlier in DERIVING or "simulated" in record or (same_command and same_sources)
    return False

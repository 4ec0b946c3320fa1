"""YOLO-seg: a text file an image, with a class and a polygon a row, and a YAML file of names."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import yaml

from orgatk.data.dataset import ORGANOID
from orgatk.data.mask import Mask
from orgatk.errors import OrgatkError
from orgatk.formats import json_file
from orgatk.formats.tools.sheet import ALL_FORMATS, IGNORE, Draft, Outline, Sheet, Size
from orgatk.geometry.outlines import edge_polygons, filled, ring_of
from orgatk.sources import folder

YAML_SUFFIXES = {".yaml", ".yml"}
NAME_LISTS = "classes.txt", "obj.names"
FOLDERS_UP = 4
BOX_NUMBERS = 4, 5
"""After the class: a box, or one with a score."""
CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_ROW = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+[-+.\de]+){4}")


@dataclass(frozen=True)
class Project:
    """What the YAML file says."""

    names: Mapping[int, str]
    stamps: Mapping[str, str]
    root: Path | None = None


def recognises(path: Path) -> bool:
    """An empty file counts too, but only in a `labels` folder."""
    with path.open("rb") as file:
        start = file.read(256)
    return bool(_ROW.match(start)) or (not start.strip() and "labels" in path.absolute().parts)


class Projects:
    """Finds the names for a file of labels. Each folder is searched once, for all below it."""

    def __init__(self) -> None:
        self._in = cache(_project_in)

    def __call__(self, labels: Path) -> Project:
        found = map(self._in, folder.absolute(labels).parents[:FOLDERS_UP])
        return next(filter(None, found), Project({}, {}))


def _project_in(parent: Path) -> Project | None:
    for path in sorted(p for suffix in YAML_SUFFIXES for p in parent.glob(f"[!.]*{suffix}")):
        try:
            document = yaml.safe_load(json_file.read_bytes(path))
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise OrgatkError(f"{path} is not YAML ({' '.join(str(error).split())}).") from None
        if isinstance(document, dict) and "names" in document:
            with json_file.parsing(str(path), "names"):
                names = document["names"]
                pairs = enumerate(names) if isinstance(names, list) else names.items()
                by_number = {int(number): _name(name) for number, name in pairs}
                return Project(by_number, dict(document.get("exported") or {}), parent)
    for path in (parent / name for name in NAME_LISTS if (parent / name).is_file()):
        with json_file.parsing(str(path), "names"):
            lines = json_file.read_bytes(path).decode("utf-8-sig").rstrip().splitlines()
        return Project(dict(enumerate(lines)), {}, parent)
    return None


def read(path: Path, project: Project) -> Sheet:
    rows = [line.split() for line in json_file.read_bytes(path).decode("utf-8-sig").splitlines()]
    polygons, left_out = [], Counter[str]()
    for number, row in enumerate(rows, 1):
        with json_file.parsing(str(path), f"line {number}"):
            if len(row) - 1 in BOX_NUMBERS:
                left_out["boxes"] += 1
                centre, sides = ring_of(row[1:5])
                polygons.append((IGNORE, centre + sides * CORNERS))
            elif row:
                # A prediction's score makes the count of numbers odd.
                ring, kind = ring_of(row[1 : len(row) - (len(row) - 1) % 2]), int(float(row[0]))
                if len(ring) < 3 or np.abs(ring - 0.5).max() > 1:
                    raise ValueError("it needs three or more points, each from 0 to 1")
                if project.names and kind not in project.names:
                    raise ValueError(f"its class, {kind}, is not among the project's names")
                unnamed = f"class {kind}" if kind else ORGANOID.name
                polygons.append((project.names[kind] if project.names else unnamed, ring))
    name = project.root and folder.absolute(path).relative_to(project.root).as_posix()
    stamp = project.stamps.get(str(name))
    return Sheet(
        path, partial(_outlines, polygons), turns=ALL_FORMATS, stamp=stamp, left_out=left_out
    )


def as_kept(outlines: Sequence[Outline], size: Size) -> list[Outline]:
    """The format has no crowds."""
    return [outline for outline in outlines if not outline.crowd]


def write(draft: Draft) -> bytes:
    rows = []
    for outline in draft.outlines:
        numbers = (_one_ring(outline.mask) / draft.size[::-1]).ravel().tolist()
        rows.append(
            f"{draft.categories.index(outline.label)} " + " ".join(map("{:.8f}".format, numbers))
        )
    return "".join(f"{row}\n" for row in rows).encode()


def project_file(categories: Sequence[str], stamps: Mapping[str, str]) -> bytes:
    document = {"train": "images", "val": "images", "names": dict(enumerate(categories))}
    return yaml.safe_dump(document | {"exported": dict(stamps)}, sort_keys=False).encode()


def _name(value: object) -> str:
    """YAML's aliases can nest a short text into an enormous list."""
    if isinstance(value, list | dict):
        raise ValueError("each name must be a word")
    return str(value)


def _outlines(polygons: list[tuple[str, np.ndarray]], size: Size) -> list[Outline]:
    return [Outline(filled([(ring * size[::-1]).round(3)], *size), name) for name, ring in polygons]


def _one_ring(mask: Mask) -> np.ndarray:
    """Holes and further parts hang from the first ring by bridges of no width."""
    whole, *others = (ring for polygon in edge_polygons(mask) for ring in polygon)
    for ring in others:
        nearest = int(np.abs(whole - ring[0]).sum(1).argmin())
        whole = np.concatenate([whole[: nearest + 1], ring, ring[:1], whole[nearest:]])
    return whole

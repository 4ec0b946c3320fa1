"""COCO documents: the JSON file, and the same text inside an HDF5 file."""

from orgatk.formats.coco.building import build
from orgatk.formats.coco.entries import FORMAT_VERSION, Json
from orgatk.formats.coco.reading import holds_labels, image_name, is_coco, own_record, parse
from orgatk.formats.coco.results import around_results, is_results, parse_results

__all__ = [
    "FORMAT_VERSION",
    "Json",
    "around_results",
    "build",
    "holds_labels",
    "image_name",
    "is_coco",
    "is_results",
    "own_record",
    "parse",
    "parse_results",
]

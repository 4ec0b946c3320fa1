"""Instances as bytes, for working files that last only until their command has finished."""

import json
from collections.abc import Iterable

import numpy as np

from orgatk.data.appearance import Appearance
from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask


def packed(instances: Iterable[Instance]) -> bytes:
    """A line of JSON, and then the masks' bits. Ids are not kept."""
    rows, bits = [], []
    for i in instances:
        rows.append([list(map(int, i.mask.box)), i.category, i.score, i.ignored, i.appearance])
        bits.append(np.packbits(i.mask.pixels).tobytes())
    return b"".join([json.dumps(rows).encode(), b"\n", *bits])


def unpacked(data: bytes) -> list[Instance]:
    rows, _, rest = data.partition(b"\n")
    bits, instances = np.frombuffer(rest, np.uint8), []
    for (left, top, right, bottom), category, score, ignored, look in json.loads(rows):
        count = (bottom - top) * (right - left)
        pixels = np.unpackbits(bits, count=count).view(bool).reshape(bottom - top, right - left)
        bits, appearance = bits[(count + 7) // 8 :], look and Appearance(*look)
        mask = Mask(pixels, left, top)
        instances.append(Instance(mask, category, score, ignored=ignored, appearance=appearance))
    return instances

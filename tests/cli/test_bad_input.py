"""Files that claim too much, point elsewhere, or are damaged at random."""

import contextlib
import json
import random
import struct
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import safetensors.numpy

from orgatk.formats import rle
from orgatk.formats.datasets import write_dataset
from orgatk.models.header import read_header
from tests.helpers import coco_document, dataset_of, disc, image_of, load_json, save_json

ODD_VALUES = None, "", "x", -1, 0, 1e30, float("nan"), True, [], [[]], [1], {}, "../x", 2**70
EXPORTS = "isat", "labelme", "imagej", "geojson", "yolo", "labels"


def refused(cli, line):
    return cli(line, expect=1).err.splitlines()[-1]


def test_a_png_that_claims_to_be_huge(cli):
    header = b"IHDR" + struct.pack(">IIBBBBB", 10**5, 10**5, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\0IDAT")
    assert "over the limit" in refused(cli, "pick a.png -o out")


def test_masks_that_claim_to_be_huge(cli):
    document = coco_document(segmentation={"size": [20000, 20000], "counts": [0, 20000**2]})
    document["images"][0] |= {"height": 20000, "width": 20000}
    save_json(Path("a.json"), document | {"annotations": document["annotations"] * 3})
    assert "mask pixels are over the limit" in refused(cli, "measure a.json")
    document["annotations"][0]["segmentation"] = [[0, 0, 19999, 19999] * 200]
    save_json(Path("a.json"), document)
    assert "pixels of outline are over the limit" in refused(cli, "measure a.json")


def test_a_zip_that_unpacks_to_too_much(cli, monkeypatch):
    monkeypatch.setattr("orgatk.limits.ROI_BYTES", 1000)
    with zipfile.ZipFile("RoiSet.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1.roi", bytes(2000))
    assert "over the limit" in refused(cli, "convert RoiSet.zip --size 9x9")


def test_deep_nesting(cli):
    Path("a.json").write_text("[" * 100_000)
    assert "nested" in refused(cli, "convert a.json")


@pytest.mark.parametrize("kind", ["link", "external", "huge"])
def test_hdf5_reads_nothing_but_its_own_bytes(cli, kind):
    write_dataset(dataset_of(image_of([disc(9, 9, 5)])), Path("other.h5"))
    size = len(save_json(Path("other.json"), coco_document()).read_bytes())
    with h5py.File("a.h5", "w") as file:
        if kind == "link":
            file["coco"] = h5py.ExternalLink("other.h5", "coco")
        elif kind == "external":
            file.create_dataset("coco", (size,), "u1", external=[("other.json", 0, size)])
        else:
            file.create_dataset("coco", (10**12,), "u1")
    assert "not an HDF5 file that orgatk wrote" in refused(cli, "measure a.h5")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"config": {"box_width": 10**9}}, "over the limit"),
        ({"config": {"backbone": "local-dir:elsewhere"}}, "not a backbone"),
        ({"card": {"categories": [[1, "a"]], "framing": {"scale": 1e6, "channels": 1}}}, "scale"),
        ({"format": 99}, "model format 99"),
    ],
)
def test_a_model_header_is_checked_before_a_network_is_built(cli, project, change, cause):
    header = read_header(project / "teacher.safetensors", "segmenter")
    for key, value in change.items():
        header[key] = header[key] | value if isinstance(value, dict) else value
    safetensors.numpy.save_file({"a": np.zeros(1)}, "a.safetensors", {"orgatk": json.dumps(header)})
    assert cause in refused(cli, f"predict {project}/test.json --model a.safetensors")


def test_a_bad_rle_among_good_ones_is_named(cli):
    good = rle.encode(disc(9, 9, 5), 20, 30)
    document = coco_document()
    annotation = document["annotations"][0]
    for text in "", "~", "P", good["counts"] + "1", "P" * 20 + "1":
        segmentations = good, good | {"counts": text}, good
        entries = [annotation | {"id": n, "segmentation": s} for n, s in enumerate(segmentations)]
        save_json(Path("a.json"), document | {"annotations": entries})
        assert "a.json: annotation 1 cannot be used" in refused(cli, "convert a.json")


def with_an_odd_value(node, rng):
    keys = list(node) if isinstance(node, dict) else range(len(node))
    key = rng.choice(keys)
    if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8:
        with_an_odd_value(node[key], rng)
    elif rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice(ODD_VALUES)
    return node


def damaged(data, rng):
    with contextlib.suppress(ValueError):
        return json.dumps(with_an_odd_value(json.loads(data), rng)).encode()
    changed = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        changed[rng.randrange(len(changed))] = rng.choice([0, 255, rng.randrange(256)])
    return bytes(changed[: rng.choice([None, None, rng.randrange(len(changed))])])


@pytest.mark.parametrize("kind", ["coco", *EXPORTS])
def test_damaged_labels_give_a_result_or_a_message(cli, kind, rounds=25):
    image = image_of([disc(9, 9, 5), disc(15, 9, 6).without(disc(15, 9, 2))], scores=[0.9, 0.8])
    write_dataset(dataset_of(image), Path("a.json"))
    source, files = "a.json", [Path("a.json")]
    if kind != "coco":
        cli(f"convert a.json --to {kind} -o out")
        source, files = "out", sorted(f for f in Path("out").rglob("*.*") if f.name != "a.png")
    for seed in range(rounds):
        rng = random.Random(seed)
        path = rng.choice(files)
        whole = path.read_bytes()
        path.write_bytes(damaged(whole, rng))
        result = cli(f"convert {source} -o back.json", expect=None)
        assert result.status == 1 or "images" in load_json(Path("back.json")), seed
        assert result.status == 0 or result.err.splitlines()[-1].startswith("error: "), seed
        path.write_bytes(whole)

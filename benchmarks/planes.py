"""Memory and time for a picture of a stack, as the stack grows.

python -m benchmarks.planes [--planes 100 10000]
"""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.harness import orgatk, print_table, timed
from orgatk.data.view import View
from orgatk.formats.datasets import read_dataset, write_dataset
from orgatk.resuming.digest import picture_stamp
from orgatk.sources.recorded import Recorded

SIDE = 256
PICTURES_TIMED = 10
FRAMES_PREDICTED = 100, 1000
LARGE_SIDE, LARGE_COUNTS = 2048, (10, 2560)
"""At 16 bits, the larger file has 20 GB."""


def planes(count: int) -> Iterator[np.ndarray]:
    noise = np.random.default_rng(0).integers(120, 130, (SIDE, SIDE), np.uint8)
    return (np.roll(noise, shift) for shift in range(count))


def save_tiff(path: Path, count: int, axis: str) -> None:
    kind = {"ome": True} if ".ome" in path.name else {"imagej": True}
    shape, metadata = (count, SIDE, SIDE), {"axes": f"{axis}YX"}
    tifffile.imwrite(path, planes(count), shape=shape, dtype="u1", metadata=metadata, **kind)


def save_czi(path: Path, count: int, axis: str) -> None:
    from pylibCZIrw import czi

    with czi.create_czi(str(path)) as file:
        for index, plane in enumerate(planes(count)):
            file.write(plane[..., None], plane={axis: index})


def save_zarr(path: Path, count: int, axis: str) -> None:
    import zarr

    group = zarr.open_group(path, mode="w", zarr_format=2)
    group.attrs["multiscales"] = [{"axes": [axis.lower(), "y", "x"], "datasets": [{"path": "0"}]}]
    shape, chunks = (count, SIDE, SIDE), (1, SIDE, SIDE)
    group.create_array("0", shape=shape, chunks=chunks, dtype="u1", compressors=None)
    for index, plane in enumerate(planes(count)):
        (path / "0" / f"{index}.0.0").write_bytes(plane.tobytes())


WRITERS: dict[str, Callable[[Path, int, str], None]] = {
    "imagej.tif": save_tiff,
    "stack.ome.tif": save_tiff,
    "stack.czi": save_czi,
    "stack.zarr": save_zarr,
}


def use_pictures(path: Path) -> dict[str, float]:
    """Open the file, and then read, fingerprint and store some of its pictures."""
    started = time.process_time()
    dataset = read_dataset(path, view=View(plane="max")).sample(PICTURES_TIMED)
    opened = time.process_time()
    for image in dataset.images:
        Recorded.of(image.source), picture_stamp(image)
    done = time.process_time()
    write_dataset(dataset, path.with_name("stored.h5"))
    return {"opening": opened - started, "each": (done - opened) / len(dataset.images)}


def measured(path: Path) -> list[str]:
    """In a process of its own. The file's folder is then removed, to spare the disk."""
    run = timed(sys.executable, "-m", "benchmarks.planes", "--use", path)
    seconds = json.loads(run.output)
    shutil.rmtree(path.parent)
    return [f"{run.megabytes:.0f}", f"{seconds['opening']:.2f}", f"{seconds['each'] * 1000:.1f}"]


def rows(folder: Path, counts: list[int]) -> Iterator[list[object]]:
    cases = [(name, "T") for name in WRITERS] + [("imagej.tif", "Z")]
    for (name, axis), count in itertools.product(cases, counts):
        folder.mkdir()
        WRITERS[name](folder / name, count, axis)
        kind = "time-lapse" if axis == "T" else "projected"
        megabytes = count * SIDE**2 / 2**20
        yield [f"{name}, {kind}", f"{count:,}", f"{megabytes:,.0f}", *measured(folder / name)]
    for count in LARGE_COUNTS:
        folder.mkdir()
        # Blank planes take no room on the disk, and are read like any others.
        shape, path = (count, LARGE_SIDE, LARGE_SIDE), folder / "large.tif"
        tifffile.imwrite(path, shape=shape, dtype="u2", bigtiff=True, metadata={"axes": "TYX"})
        megabytes = path.stat().st_size / 2**20
        yield [f"{path.name}, time-lapse", f"{count:,}", f"{megabytes:,.0f}", *measured(path)]


def predicted(folder: Path) -> Iterator[list[object]]:
    for count in FRAMES_PREDICTED:
        save_tiff(path := folder / f"{count}.tif", count, "T")
        run = orgatk("predict", path, "--diameter", 60, "-o", path.with_suffix(".json"))
        yield [count, f"{run.megabytes:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planes", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--use", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.use:
        print(json.dumps(use_pictures(given.use)))
        return
    header = "File", "Planes", "Pixels, MB", "Peak memory, MB", "To open, s", "A picture, ms"
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder, "case"), given.planes))
        print_table(("Frames predicted", "Peak memory, MB"), predicted(Path(folder)))


if __name__ == "__main__":
    main()

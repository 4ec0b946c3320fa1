"""Every command of a day's work, and the Python calls, on a plate of whole camera frames."""

import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import orgatk as library
from benchmarks.harness import Results, orgatk, print_table

PATTERN = r"'(?P<well>A\d+)_t(?P<time>\d+)'"
LINES = [
    "info {0}/plate",
    "predict {0}/plate -o {0}/found.json",
    "pseudo {0}/plate -o {0}/pseudo.json",
    "unmix {0}/pseudo.json -o {0}/unmixed.json",
    "pick {0}/plate -n 4 --force -o {0}/picked",
    f"track {{0}}/found.json --pattern {PATTERN} -o {{0}}/tracks.json",
    "measure {0}/tracks.json -o {0}/organoids.csv",
    "response {0}/tracks.json --layout {0}/layout.csv -o {0}/response",
    "report {0}/tracks.json -o {0}/report.html",
    "convert {0}/found.json --to isat --force -o {0}/isat",
    "eval {0}/found.json {0}/unmixed.json",
]


def write_plate(fields: list[Path], work: Path) -> None:
    """Each field is a well, and stands for both of its time points."""
    (work / "plate").mkdir(exist_ok=True)
    for well, field in enumerate(fields, 1):
        for moment in 0, 1:
            (work / f"plate/A{well:02}_t{moment}{field.suffix}").write_bytes(field.read_bytes())
    rows = (f"A{well:02},drug,{well}\n" for well in range(1, len(fields) + 1))
    (work / "layout.csv").write_text("well,compound,dose\n" + "".join(rows))


def calls(field: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    model = library.Model.load()
    found = model.predict(field)
    pixels, merged = found.pixels, found.to_labels() > 0
    yield "Model.load()", library.Model.load
    yield "model.predict(pixels)", partial(model.predict, pixels)
    yield "model.predict(pixels[:256, :256])", partial(model.predict, pixels[:256, :256])
    yield "model.unmix(pixels, mask)", partial(model.unmix, pixels, merged)
    yield "found.measure()", found.measure
    yield "found.to_labels()", found.to_labels
    yield "orgatk.track([found, found])", partial(library.track, [found, found])


def milliseconds(call: Callable[[], object]) -> float:
    """Of a second call, as in a loop over images."""
    call()
    started = time.monotonic()
    call()
    return 1000 * (time.monotonic() - started)


def main(
    folder: Annotated[Path, typer.Argument(help="Holds a few whole fields.")],
    work: Path = Path("results/commands"),
) -> None:
    results, fields = Results(work), sorted(folder.iterdir())
    write_plate(fields, work)

    def cost(line: str) -> tuple[float, ...]:
        return astuple(orgatk(*(word.format(work) for word in shlex.split(line))))[:2]

    costs = ((line.split()[0], *results.get(line, partial(cost, line))) for line in LINES)
    rows = ([f"`{name}`", f"{seconds:.1f}", f"{peak:,.0f}"] for name, seconds, peak in costs)
    print_table(("Command", "Seconds", "Peak, MB"), rows)
    timed = ([f"`{name}`", f"{milliseconds(call):,.0f}"] for name, call in calls(fields[0]))
    print_table(("Call", "ms"), timed)


if __name__ == "__main__":
    typer.run(main)

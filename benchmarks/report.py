"""The report at 1,000 images: its size, and the time to write it, open it and use it."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from playwright.sync_api import sync_playwright

from benchmarks.harness import orgatk, print_table
from orgatk.data.dataset import Dataset, Image
from orgatk.data.tracks import Moment
from orgatk.formats.datasets import write_dataset
from orgatk.pipeline.simulation import PATTERN, simulate_series
from orgatk.simulation.plate import treatments
from orgatk.simulation.scene import Request
from orgatk.simulation.timelapse import TimeLapse
from orgatk.sources.images import ImageFile

WELLS = [f"{row}{column:02d}" for row in "ABCDEFGHIJ" for column in range(1, 11)]
FRAMES = 10
ACTIONS = {
    "Threshold": lambda page: page.fill("#threshold", "0.7"),
    "Time": lambda page: page.fill("#time", "5"),
    "Next": lambda page: page.click("#next"),
    "Open an image": lambda page: page.locator("main .pictures").first.click(),
}


def plate(folder: Path, size: int, objects: int) -> Path:
    """One simulated series stands for every well, with a score for each find drawn at random."""
    rng, lapse = np.random.default_rng(0), TimeLapse(FRAMES)
    series = simulate_series(treatments(1, None), Request(size, objects).scene, lapse)
    folder.mkdir(parents=True, exist_ok=True)
    images = []
    for step, frame in enumerate(series.images):
        (first := folder / f"{step}.png").write_bytes(frame.source.encoded())
        for well in WELLS:
            (link := folder / f"{well}_t{step}.png").unlink(missing_ok=True)
            link.hardlink_to(first)
            finds = (replace(each, score=rng.beta(3, 1)) for each in frame.objects)
            image = Image(link.name, size, size, ImageFile(link), moment=Moment(well, step))
            images.append(image.predicted(finds))
    dataset = Dataset(tuple(images), root=folder, threshold=0.5)
    write_dataset(dataset.with_provenance(pattern=PATTERN.pattern), folder / "tracks.json")
    return folder / "tracks.json"


def seconds_in_browser(report: Path) -> list[float]:
    """To open it, and for each action, until the next frame has been drawn."""
    seconds = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(0)
        for action in (lambda page: page.goto(report.absolute().as_uri()), *ACTIONS.values()):
            started = time.monotonic()
            action(page)
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            seconds.append(time.monotonic() - started)
    return seconds


def main(work: Path = Path("results/report"), size: int = 1024, objects: int = 50) -> None:
    report = work / "report.html"
    writing = orgatk("report", plate(work / f"plate-{size}", size, objects), "-o", report)
    figures = report.stat().st_size / 1e6, writing.megabytes, writing.seconds
    print(f"1,000 images of {size} px with about {objects} organoids each, in MB and seconds:")
    print_table(
        ["File", "Peak memory", "Write", "Open", *ACTIONS],
        [[f"{figure:.2f}" for figure in (*figures, *seconds_in_browser(report))]],
    )


if __name__ == "__main__":
    typer.run(main)

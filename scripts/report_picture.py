"""The picture in docs/report.md: the report of a simulated plate, and one organoid in it."""

import io
import shutil
import tempfile
from pathlib import Path

import PIL.Image
import typer
from playwright.sync_api import sync_playwright

from orgatk.cli.app import invoke

WINDOW = {"width": 1200, "height": 680}
COMMANDS = (
    "simulate -o {0} --frames 5 --ec50 0.5 --shift 0 --size 320",
    "report {0}/all.json --layout {0}/layout.csv --interval 24h -o {0}/report.html",
)


def screenshots(report: Path) -> list[bytes]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=WINDOW)
        page.goto(report.as_uri())
        page.select_option("#by", "dose")
        page.fill("#time", "4")
        overview = page.screenshot()
        page.click("#all-times")
        page.locator("main .pictures").nth(3).click(position={"x": 2, "y": 2})
        page.locator("#stage path[data-id]").nth(2).click(force=True)
        page.check("#ids")
        page.mouse.move(0, 0)
        return [overview, page.screenshot()]


def main(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for line in COMMANDS:
            if status := invoke([word.format(folder) for word in line.split()]):
                raise SystemExit(status)
        shots = screenshots(Path(folder, "report.html"))
    sheet = PIL.Image.new("RGB", (WINDOW["width"], len(shots) * WINDOW["height"]))
    for index, shot in enumerate(shots):
        sheet.paste(PIL.Image.open(io.BytesIO(shot)), (0, index * WINDOW["height"]))
    sheet.save(path, quality=65, optimize=True)


if __name__ == "__main__":
    typer.run(main)

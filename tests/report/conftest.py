"""One real browser, which all the tests of the page share."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from orgatk.data.dataset import Category
from tests.helpers import disc, image_of
from tests.report.helpers import HOSTILE, save


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="package")
def tab(browser):
    return browser.new_page(viewport={"width": 1366, "height": 700})


@pytest.fixture
def opened(cli, tab):
    """Makes a report and opens it. It must fetch nothing, and raise nothing."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "dialog": lambda dialog: problems.append(dialog),
        "request": lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def report(arguments, expect=0):
        cli(f"report {arguments} -o report.html", expect=expect)
        tab.goto(Path("report.html").absolute().as_uri())
        return tab

    yield report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems


@pytest.fixture
def found(cli):
    """a.json has 25 images on two days, with ids from 1 to 50. truth.json has one of them."""
    masks = [disc(20, 20, 9), disc(45, 45, 8)]
    images = [image_of(masks, f"day0/B{n:02d}.png", scores=[0.99, 0.99]) for n in range(1, 13)]
    images += [image_of(masks, f"day6/C{n:02d}.png", scores=[0.99, 0.99]) for n in range(1, 13)]
    images.append(image_of(masks, f"day6/D03 {HOSTILE}.png", scores=[0.6, 0.55]))
    save(images, categories=(Category(1, f"</script>{HOSTILE}"),), threshold=0.5)
    save([image_of([masks[0], disc(50, 10, 5)], "day0/B02.png")], "truth.json")

"""One image, close up."""

import base64
import io

import numpy as np
import PIL.Image
import pytest

from orgatk.report import pictures
from tests.helpers import disc, image_of
from tests.report.helpers import save, text

SMALL = "#stage path[data-id='1']"


@pytest.fixture
def field(opened):
    """A whole field with a 21 px organoid, open in the viewer."""
    save([image_of([disc(1100, 800, 10)], size=(1536, 2048)), image_of([], "b.png")])
    page = opened("a.json")
    page.locator("main .pictures").first.click(position={"x": 5, "y": 5})
    return page


def picture_size(page):
    data = base64.b64decode(page.get_attribute("#stage image", "href").partition(",")[2])
    return PIL.Image.open(io.BytesIO(data)).size


def centre(page, selector):
    box = page.locator(selector).bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_a_field_zooms_to_its_own_pixels_and_beyond(field):
    def width():
        return field.locator("#stage image").bounding_box()["width"]

    fitted = width()
    assert picture_size(field) == (2048, 1536) and fitted < 1000
    field.click("#actual-size")
    assert width() == pytest.approx(2048, abs=1) and text(field, "#zoom") == "100%"
    field.keyboard.press("+")
    field.click("#zoom-in")
    assert width() == pytest.approx(4096, abs=1)
    field.keyboard.press("0")
    assert width() == pytest.approx(fitted, abs=1)


def test_the_wheel_zooms_at_the_pointer_and_a_drag_pans(field):
    field.keyboard.press("1")
    place = centre(field, SMALL)
    field.mouse.move(*place)
    field.mouse.wheel(0, -200)
    field.locator("#zoom", has_not_text="100%").wait_for()
    assert centre(field, SMALL) == pytest.approx(place, abs=2)
    field.mouse.down()
    field.mouse.move(*(place + np.array([-150, 60])), steps=3)
    field.mouse.up()
    assert centre(field, SMALL) - place == pytest.approx([-150, 60], abs=2)
    assert field.is_hidden("#selection")


def test_outlines_and_ids_are_toggled_by_key_and_by_box(field):
    field.keyboard.press("i")
    assert text(field, "#stage text") == "1" and field.is_checked("#ids")
    field.uncheck("#outlines")
    assert not field.locator(SMALL).count()
    field.keyboard.press("o")
    assert field.is_visible(SMALL)


def test_keys_and_buttons_go_through_the_images(field):
    field.keyboard.press("ArrowRight")
    assert text(field, "#image-caption").startswith("b.png") and field.is_disabled("#next-image")
    field.click("#previous-image")
    assert text(field, "#image-position") == "1 of 2"
    field.keyboard.press("Escape")
    assert field.is_hidden("#viewer")
    field.go_back()
    assert field.is_visible(SMALL)


def test_closing_the_viewer_returns_to_the_same_place(opened, found):
    page = opened("a.json")
    page.locator("main .pictures").nth(15).click()
    scrolled = page.evaluate("scrollY")
    page.click("#close")
    assert page.evaluate("scrollY") == scrolled > 500


def test_over_the_budget_the_least_certain_stay_whole_and_the_rest_say_so(opened, monkeypatch):
    monkeypatch.setattr(pictures, "PIXELS_IN_PAGE", 4 * 400**2)
    scores = [0.99, 0.99, 0.99, 0.99, 0.5, 0.99]
    save(
        image_of([disc(9, 9, 5)], f"{n}.png", (400, 400), scores=[s]) for n, s in enumerate(scores)
    )
    page = opened("a.json")
    page.locator("main .pictures").first.click()
    assert picture_size(page) == (400, 400) and "shrunk" not in text(page, "#image-caption")
    page.click("#next-image")
    assert picture_size(page) == (309, 309) and "shrunk" in text(page, "#image-caption")
    page = opened("a.json --full-size")
    page.locator("main .pictures").last.click()
    assert picture_size(page) == (400, 400)

"""Finding images and objects on the page."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from orgatk.analysis.measurements import column_names
from orgatk.data.dataset import Instance
from orgatk.formats.datasets import write_dataset
from orgatk.sources import folder
from tests.helpers import disc, image_of, square, table
from tests.report.helpers import HOSTILE, save, text, texts


def number(cell):
    words = {"na": None, "true": 1, "false": 0}
    return words[cell.lower()] if cell.lower() in words else float(cell)


def test_the_least_certain_image_is_first_and_names_stay_text(opened, found):
    page = opened("a.json")
    assert text(page, "figcaption").startswith(f"day6/D03 {HOSTILE}.png")
    page.locator("path[data-id='49']").hover()
    assert f"</script>{HOSTILE} 49" in text(page, "#tip")
    page.locator("path[data-id='49']").click()
    assert text(page, "#selection h2") == f"</script>{HOSTILE} 49"


def test_an_image_left_unexplained_comes_first_and_says_so(opened):
    unsure = image_of([disc(20, 20, 9)], "A01.png", scores=[0.5])
    save([unsure, replace(image_of([], "A02.png"), unexplained=0.9)])
    caption = text(opened("a.json"), "figcaption")
    assert caption == "A02.png NA 90% of what stands out has no outline"


def test_a_tooltip_gives_every_digit_of_an_area(opened):
    large = replace(square(5, 5, 208), pixels=square(5, 5, 208).pixels.copy())
    large.pixels[0, :63] = False
    save([image_of([large], size=(256, 256))])
    page = opened("a.json")
    page.locator("path[data-id='1']").hover()
    assert "area_px2: 43,201" in text(page, "#tip")


def test_an_objects_numbers_are_those_of_the_table(cli, opened):
    cli("simulate -o plate --frames 2 --count 1 --size 128")
    page = opened("plate/all.json --pixel-size 1.3")
    for row in table(cli, "plate/all.json --pixel-size 1.3")[-2:]:
        page.fill("#search", row["id"])
        page.press("#search", "Enter")
        shown = dict(zip(texts(page, "#selection dt"), texts(page, "#selection dd"), strict=True))
        assert shown.keys() == {"area_fold", *column_names("um")}
        for column, value in shown.items():
            assert number(value.replace(",", "")) == number(row[column]), column


def test_an_id_is_searched_and_enter_goes_to_it(opened, found):
    page = opened("a.json")
    page.fill("#search", "32")
    assert texts(page, "figcaption") == ["day6/C04.png 2 objects"]
    assert page.get_attribute("path.marked", "data-id") == "32"
    page.press("#search", "Enter")
    assert text(page, "#image-caption").startswith("day6/C04.png")
    assert text(page, "#selection h2").endswith(" 32")


def test_digits_find_the_id_before_the_names_that_hold_them(opened, found):
    page = opened("a.json")
    page.fill("#search", "12")
    names = [caption.split()[0] for caption in texts(page, "figcaption")]
    assert names == ["day0/B06.png", "day0/B12.png", "day6/C12.png"]


def test_a_scene_is_searched_by_its_name(opened):
    with tifffile.TiffWriter("plate.ome.tif") as file:
        for name in "Pos0", "Pos1":
            file.write(np.zeros((32, 32), np.uint8), metadata={"Name": name})
    plate = folder.read([Path("plate.ome.tif")])
    write_dataset(plate.with_images(image.labeled([]) for image in plate.images), Path("a.json"))
    page = opened("a.json")
    page.fill("#search", "pos1")
    assert texts(page, "figcaption") == ["plate.ome.tif, scene 1 (Pos1) 0 objects"]


def test_next_goes_to_the_top_of_the_next_images(opened, found):
    page = opened("a.json")
    assert page.locator("figure").count() == 24
    page.locator("figure").last.scroll_into_view_if_needed()
    page.click("#next")
    top = page.locator("figure").bounding_box()["y"]
    bar = page.locator("#gallery nav").bounding_box()
    assert text(page, "#position") == "25 to 25 of 25"
    assert top == pytest.approx(bar["y"] + bar["height"], abs=10)


def test_back_and_forward_keep_the_controls_and_the_page_together(opened, found):
    page = opened("a.json")

    def seen():
        controls = [page.input_value(name) for name in ("#order", "#search", "#threshold")]
        return *controls, text(page, "#totals"), texts(page, "figcaption")

    steps = [seen()]
    for change in (
        lambda: page.select_option("#order", "As in the file"),
        lambda: page.fill("#search", "day6"),
        lambda: page.fill("#threshold", "0.58"),
    ):
        change()
        steps.append(seen())
    assert len(set(map(str, steps))) == 4
    for step in steps[-2::-1]:
        page.go_back()
        assert seen() == step
    for step in steps[1:]:
        page.go_forward()
        assert seen() == step
    page.goto("about:blank")
    page.go_back()
    assert seen() == steps[-1]


def test_a_link_to_what_is_no_longer_there_opens_the_start(opened, found):
    page = opened("a.json")
    page.goto(f'{page.url}#image=99&threshold=7&order="x"&search=3&page=5&only=%7B&frame=2')
    page.reload()
    assert page.is_hidden("#viewer") and text(page, "#position") == "25 to 25 of 25"
    assert text(page, "#totals") == "25 images, 50 objects"


def test_what_unmix_changed_is_marked(opened):
    save([image_of([]).labeled(Instance(disc(x, 30, 9), score=0.9, parent=77) for x in (20, 45))])
    page = opened("a.json")
    page.locator("path.unmixed").first.hover()
    assert "Split from 77" in text(page, "#tip")


def test_contours_are_shown_beside_their_images(cli, opened):
    cli("simulate -o data --count 2 --size 128")
    cli("contours data/all.json -o contours.h5")
    assert opened("contours.h5").locator("figure").first.locator("image").count() == 2


def test_a_generators_images_are_shown_beside_their_contours(opened, project):
    assert opened(project / "synth.h5").locator("figure").first.locator("image").count() == 2

"""Writing data sets, and reading a page as a person would."""

from pathlib import Path

from orgatk.data.dataset import Dataset
from orgatk.formats.datasets import write_dataset

HOSTILE = "<img src=x onerror=alert(1)><!--<script>"


def save(images, name="a.json", **attributes):
    write_dataset(Dataset(tuple(images), **attributes), Path(name))


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def text(page, selector):
    return texts(page, selector)[0]


def plate_maps(page):
    """{title: {well: what its circle reads}}"""
    return page.evaluate(
        """Object.fromEntries([...document.querySelectorAll("#plates > div")].map((map) => [
            map.firstChild.textContent,
            Object.fromEntries([...map.querySelectorAll("button")].map(
                (well) => [well.title.split(":")[0], well.textContent])),
        ]))"""
    )

import itertools
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

from orgatk.analysis import selection
from orgatk.analysis.selection import Picker
from orgatk.data.dataset import Status
from orgatk.data.footprint import Footprints
from orgatk.data.mask import Mask
from orgatk.formats.datasets import read_dataset
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.sources.images import ImageFile, encode_png
from tests.helpers import dataset_of, disc, image_of, load_json, save_json
from tests.pages import rows_of

BACKGROUND, DARK, DOUBTFUL = 180, 60, 100


def field(name, size, radius, count, level=DARK, seed=0):
    """Discs that do not touch, which are also its labels."""
    rng, masks = np.random.default_rng(seed), []
    pixels = np.full((size, size), BACKGROUND, np.uint8)
    shape = disc(radius, radius, radius).pixels
    while len(masks) < count:
        x, y = rng.integers(4, size - 2 * radius - 5, 2).tolist()
        if all(np.hypot(x - mask.x, y - mask.y) > 2 * radius + 6 for mask in masks):
            masks.append(Mask(shape, x, y))
            pixels[masks[-1].slices][shape] = level
    return image_of(masks, name, pixels=pixels)


class DiscFinder:
    """Stands in for a model. It is unsure of pale discs, and counts the pixels that it sees."""

    seen = 0

    def __call__(self, images):
        for image in images:
            pixels = image.read()
            self.seen += pixels.size
            count, parts = cv2.connectedComponents((pixels < BACKGROUND).view(np.uint8))
            masks = [Mask.trimmed(parts == n) for n in range(1, count)]
            scores = [0.55 if pixels[m.slices].min() == DOUBTFUL else 0.99 for m in masks]
            yield image.predicted(image_of(masks, scores=scores).instances)


def choose(images, count, finder=None, known=None, **options):
    picker = Picker(finder or DiscFinder(), Preprocessing(contrast=0.3), 0.5, **options)
    return picker.choose(dataset_of(*images), count, known=known)[0]


def whole_and_cut(image, picks):
    shares = [i.mask.within(*p.box).sum() / i.mask.area for i in image.objects for p in picks]
    return shares.count(1), sum(0 < share < 1 for share in shares)


def area(pick):
    left, top, right, bottom = pick.box
    return (right - left) * (bottom - top)


def overlap(picks):
    coverage = np.zeros((picks[0].image.height, picks[0].image.width), int)
    for left, top, right, bottom in (pick.box for pick in picks):
        coverage[top:bottom, left:right] += 1
    return coverage.max() > 1


def test_crops_are_sized_to_their_own_fields_objects():
    large, small = field("large.png", 1600, 55, 50), field("small.png", 800, 6, 200)
    picks = {pick.image.name: pick for pick in choose([large, small], 2)}
    assert 4 * area(picks["small.png"]) < area(picks["large.png"]) < 1600**2
    for image in large, small:
        whole, cut = whole_and_cut(image, [picks[image.name]])
        assert 10 <= whole <= 45 and cut <= 1


def test_small_tiles_and_a_lone_spheroid_stay_whole():
    images = [field("tile.png", 450, 6, 90), field("spheroid.png", 1000, 300, 1)]
    assert {pick.box for pick in choose(images, 5)} == {image.whole for image in images}


def test_crops_of_a_given_side_pass_between_objects():
    image = field("a.png", 1200, 45, 40)
    picks = choose([image], 4, crop=300)
    whole, cut = whole_and_cut(image, picks)
    assert [area(pick) for pick in picks] == [300**2] * 4 and not overlap(picks)
    assert whole >= 10 and cut <= 1


def test_a_crop_smaller_than_its_object_is_still_given():
    [pick] = choose([field("a.png", 700, 150, 1)], 3, crop=100)
    assert area(pick) == 100**2 and pick.cut == len(pick.found) == 1


def test_no_field_is_passed_over_while_another_gives_two():
    crowded = [field(f"crowded/{n}.png", 700, 14, 90, seed=n) for n in range(3)]
    images = [*crowded, field("alone/sparse.png", 700, 6, 5)]
    for count, crop in itertools.product((4, 6), (None, 200)):
        names = [pick.image.name for pick in choose(images, count, crop=crop)]
        assert len(names) == count and len(set(names)) == 4


def test_a_rare_kind_of_field_is_among_the_first_few():
    usual = [field(f"{n}.png", 128, 5, 8 + n % 9, seed=n) for n in range(40)]
    picks = choose([*usual, field("rare.png", 128, 40, 1)], 3)
    assert "rare.png" in {pick.image.name for pick in picks}


def test_blank_fields_are_left_out_unless_there_is_nothing_else(log):
    blank, full = field("blank.png", 128, 5, 0), field("full.png", 128, 9, 6)
    assert [pick.image.name for pick in choose([blank, full], 2)] == ["full.png"]
    assert [pick.found for pick in choose([blank], 2)] == [()] and "Nothing stands" in log.text


def test_the_model_sees_a_bounded_number_of_pixels(monkeypatch):
    tiles = [replace(field("a.png", 96, 8, 4), name=f"{n}.png") for n in range(500)]
    finder = DiscFinder()
    assert len(choose(tiles, 3, finder)) == 3 and finder.seen == 3 * 96**2

    monkeypatch.setattr(selection, "WINDOW", 400)
    stitched, finder = field("stitched.png", 1600, 10, 300), DiscFinder()
    picks = choose([stitched], 3, finder)
    assert len(picks) == 3 and finder.seen == 3 * 400**2 and not overlap(picks)
    for pick in picks:
        left, top, right, bottom = pick.box
        drawn = Mask.union([i.mask for i in pick.found]).within(0, 0, right - left, bottom - top)
        assert drawn.any() and (stitched.read()[top:bottom, left:right][drawn] == DARK).all()


def test_a_model_is_shown_what_it_doubts():
    sure = [field(f"{n}.png", 128, 8, 6, seed=n) for n in range(10)]
    unsure = [field(f"unsure{n}.png", 128, 8, 6, DOUBTFUL, seed=n) for n in range(4)]
    picks = choose([*sure, *unsure], 2, seeks_doubt=True)
    assert [pick.image.name[:6] for pick in picks] == ["unsure"] * 2


def test_nothing_that_is_known_is_picked_again():
    done, begun = field("done.png", 128, 8, 6), field("begun.png", 800, 10, 80)
    known = Footprints([*done.footprints(), begun.footprints()[0].part((0, 0, 500, 800))])
    picks = choose([done, begun], 2, known=known, crop=200, seeks_doubt=True)
    assert len(picks) == 2 and all(p.image.name == "begun.png" and p.box[0] >= 500 for p in picks)


@pytest.fixture
def plate(cli):
    cli("simulate -o plate -n 3 --size 160 --objects 5")


def converted(cli, options=""):
    message = cli(f"convert out -o back.json --force {options}").err
    return read_dataset(Path("back.json")).images, message


def test_crops_come_from_every_folder_and_no_blank_well(cli, plate):
    for number, source in enumerate(sorted(Path("plate/images").iterdir())):
        folder = Path("plates", "rare" if number == 0 else "usual")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / f"A{number + 1:02d}.png")
        noise = np.random.default_rng(number).normal(150, 2, (160, 160)).astype(np.uint8)
        PIL.Image.fromarray(noise).save(folder / f"H{number + 1:02d}.png")
    assert "3 images that look blank" in cli("pick plates -n 4 --crop 64 --no-draft -o out").err
    rows = rows_of("out/picked.csv")
    assert len(rows) == 4 and {row["source"][:-6] for row in rows} == {"rare/A", "usual/A"}
    for row in rows:
        left, top = int(row["left"]), int(row["top"])
        whole, crop = (
            ImageFile(p).read() for p in (Path("plates", row["source"]), Path("out", row["file"]))
        )
        assert (crop == whole[top : top + 64, left : left + 64]).all()
    assert {image.status for image in converted(cli)[0]} == {Status.UNLABELED}
    assert "--force" in cli("pick plates -o out", expect=1).err


@pytest.mark.parametrize("tool", ["isat", "labelme", "imagej", "geojson"])
def test_drafts_are_finds_until_they_are_accepted(cli, plate, tool):
    Path("plate/images/blank.png").write_bytes(encode_png(field("", 160, 3, 1).read()))
    cli(f"pick plate/images --to {tool} -o out")
    images, message = converted(cli)
    assert len(images) == 4 and {image.status for image in images} == {Status.PREDICTED}
    assert "--accept" in message and "0 of 4 images have labels" in message
    assert all(i.score for image in images for i in image.objects)
    assert "only a model's finds" in cli("train-teacher back.json --steps 1", expect=1).err

    accepted, _ = converted(cli, "--accept")
    assert {image.status for image in accepted} == {Status.LABELED}
    assert sum(len(image.objects) for image in accepted) > 6


def test_only_a_change_makes_a_draft_labels(cli, plate):
    cli("pick plate/images -o out")
    saved, emptied, edited = sorted(Path("out").glob("*.json"))
    save_json(saved, load_json(saved) | {"objects": load_json(saved)["objects"][::-1]})
    save_json(emptied, load_json(emptied) | {"objects": []})
    save_json(edited, load_json(edited) | {"objects": load_json(edited)["objects"][1:]})
    images, _ = converted(cli)
    assert [image.status for image in images] == [Status.PREDICTED, Status.LABELED, Status.LABELED]
    assert [bool(image.objects) for image in images] == [True, False, True]

    work = edited.read_bytes()
    assert "Kept the labels" in cli("pick plate/images -o out --force").err
    assert edited.read_bytes() == work


@pytest.mark.parametrize("tool", ["isat", "labelme", "imagej", "geojson"])
def test_an_empty_draft_does_not_say_that_its_image_is_empty(cli, tool):
    Path("A01.png").write_bytes(encode_png(field("", 128, 5, 0).read()))
    cli(f"pick A01.png --to {tool} -o out")
    outcomes = [converted(cli, option)[0][0] for option in ("", "--accept", "--empty A01.png")]
    assert [i.status for i in outcomes] == [Status.PREDICTED, Status.LABELED, Status.LABELED]
    assert not any(image.objects for image in outcomes)


def test_a_draft_that_imagej_saves_without_its_note_is_still_a_draft(cli, plate):
    cli("pick plate/images -n 1 --to imagej -o out")
    [path] = Path("out").glob("*.zip")
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b""
    assert converted(cli)[0][0].status is Status.PREDICTED


def test_unedited_drafts_give_way_to_labels_from_another_tool(cli, plate):
    cli("pick plate/images -o out")
    mask = disc(40, 40, 12).within(0, 0, 160, 160).astype(np.uint8)
    Path("out/00000_mask.png").write_bytes(encode_png(mask))
    images, message = converted(cli)
    assert [len(image.objects) for image in images] == [1, 0, 0] and "3 unedited drafts" in message
    assert [image.status for image in images] == [Status.LABELED, *[Status.UNLABELED] * 2]

    path = Path("out/00001.json")
    save_json(path, load_json(path) | {"objects": []})
    assert "--from" in cli("convert out -o both.json", expect=1).err


def test_there_is_no_draft_to_accept_where_the_model_misses_most(cli):
    stripes = np.where(np.indices((256, 256)).sum(0) % 12 < 4, DARK, BACKGROUND)
    Path("A01.png").write_bytes(encode_png(stripes.astype(np.uint8)))
    assert "no draft" in cli("pick A01.png -o out").err
    assert converted(cli, "--accept")[0][0].status is Status.UNLABELED


def test_a_model_picks_nothing_that_it_has_learnt(cli, plate):
    cli("split plate/all.json --labeled 0.5 --test 0 -o parts")
    cli("train-teacher parts/labeled.json --steps 1 -o teacher.safetensors")
    cli("pick plate/images --model teacher.safetensors -o out")
    known = {Path(image.name).name for image in read_dataset(Path("parts/labeled.json")).images}
    assert {row["source"] for row in rows_of("out/picked.csv")} == {
        f"0000{n}.png" for n in range(3)
    } - known

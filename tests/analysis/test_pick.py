import csv
import shutil
from pathlib import Path

import numpy as np
import PIL.Image

from orgatk.formats.datasets import read_dataset
from orgatk.sources.images import ImageFile


def picked(folder):
    return list(csv.DictReader(Path(folder, "picked.csv").read_text().splitlines()))


def test_crops_come_from_every_folder_and_no_blank_well(cli, project):
    for number, source in enumerate(sorted((project / "images").iterdir())[:12]):
        folder = Path("plates", "rare" if number == 0 else "usual")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / f"A{number + 1:02d}.png")
        noise = np.random.default_rng(number).normal(150, 2, (160, 160)).astype(np.uint8)
        PIL.Image.fromarray(noise).save(folder / f"H{number + 1:02d}.png")
    cli("pick plates -n 5 --crop 80 -o out")
    rows = picked("out")
    assert len(rows) == 5 and {row["source"][:-6] for row in rows} == {"rare/A", "usual/A"}
    for row in rows:
        left, top = int(row["left"]), int(row["top"])
        whole, crop = (
            ImageFile(p).read() for p in (Path("plates", row["source"]), Path("out", row["file"]))
        )
        assert (crop == whole[top : top + 80, left : left + 80]).all()
    assert "--force" in cli("pick plates -n 5 --crop 80 -o out", expect=1).err


def test_a_model_picks_nothing_that_it_has_learnt(cli, project):
    cli(f"pick {project}/all.json -n 4 --model {project}/teacher.safetensors -o out")
    known = {image.name for image in read_dataset(project / "labeled.json").images}
    assert len({row["source"] for row in picked("out")} - known) == 4

from dataclasses import replace
from pathlib import Path

import pytest

from orgatk.formats.datasets import read_dataset, write_dataset
from tests.helpers import dataset_of, image_of, load_json, square


@pytest.mark.parametrize(("min_score", "kept"), [(0.2, 3), (0.5, 2), (0.8, 1)])
def test_convert_keeps_only_the_finds_from_min_score_on(cli, min_score, kept):
    image = image_of([square(10 * n, 0, 5) for n in range(4)], scores=[0.9, 0.6, 0.3, 0.1])
    found = replace(dataset_of(image.predicted(image.instances)), threshold=0.5)
    write_dataset(found, Path("found.json"))
    cli(f"convert found.json --min-score {min_score} -o cut.json")
    cli(f"convert found.json --min-score {min_score} --accept -o labels.json")
    cli(f"convert found.json --min-score {min_score} --to geojson -o rois")
    cut = read_dataset(Path("cut.json"))
    assert len(cut.objects) == len(cut.confident().objects) == kept
    assert len(read_dataset(Path("labels.json")).objects) == kept
    assert len(load_json(Path("rois/a.geojson"))["features"]) == kept

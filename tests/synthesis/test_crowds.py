import numpy as np
import pytest

from orgatk.data.dataset import Instance
from orgatk.errors import OrgatkError
from orgatk.geometry.cover import overlapped_shares
from orgatk.geometry.sheets import table_of
from orgatk.synthesis.crowds import crowded_layouts
from orgatk.training.crops import Crop, add_crowd
from tests.helpers import dataset_of, disc, image_of


def field_of(masks):
    pixels = np.random.default_rng(0).integers(256, size=(400, 900), dtype=np.uint8)
    return dataset_of(image_of(masks, pixels=pixels))


def test_lone_objects_give_small_layouts_full_of_overlaps_and_rare_sizes():
    common = [disc(30 + 40 * column, 30 + 40 * row, 10) for row in range(3) for column in range(20)]
    layouts = crowded_layouts(field_of([*common, disc(200, 300, 24)]), 30)
    assert len(layouts.images) == 30 and max(image.width for image in layouts.images) < 200
    shares = [overlapped_shares(table_of(image.objects, image)) for image in layouts.images]
    assert np.mean(np.concatenate(shares) > 1 / 3) > 0.3
    assert np.mean([i.mask.diameter > 32 for i in layouts.objects]) > 2 / 61


def test_outlines_that_the_border_cuts_are_not_heaped():
    with pytest.raises(OrgatkError, match="clear of its image's border"):
        crowded_layouts(field_of([disc(11, 11, 10)]), 1)


def test_a_crowd_brings_its_objects_and_not_its_background():
    real, drawn = Crop(np.ones((64, 64, 1), "f4"), []), np.full((64, 64, 1), 5, "f4")
    add_crowd(real, Crop(drawn, [(Instance(disc(20, 20, 8)), np.eye(3))]))
    assert (real.shading[20, 20, 0], real.shading[50, 50, 0], len(real.instances)) == (6, 1, 1)

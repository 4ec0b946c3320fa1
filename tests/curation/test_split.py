import re

import pytest

from orgatk.curation.split import split_dataset
from orgatk.data.dataset import Status
from orgatk.errors import OrgatkError
from tests.helpers import dataset_of, image_of, square

IMAGES = [image_of([square(0, 0, 3)], f"well{n // 4}_tile{n % 4}.png") for n in range(100)]


def names(*shares, images=IMAGES, **options):
    parts = split_dataset(dataset_of(*images), *shares, **options)
    return {part: {image.name for image in data.images} for part, data in parts.items()}


def test_labeled_is_a_share_of_what_is_left_and_the_parts_are_disjoint():
    parts = names(0.1, 0.1, 0.2)
    assert {n: len(p) for n, p in parts.items()} == {
        "labeled": 7,
        "val": 10,
        "test": 20,
        "unlabeled": 63,
    }
    assert len(set().union(*parts.values())) == 100


def test_splits_are_nested_seeded_and_blind_to_order():
    small, large = names(0.01, test=0.2), names(0.1, test=0.2)
    assert small["labeled"] < large["labeled"] and small["test"] == large["test"]
    assert names(0.1, test=0.2, images=IMAGES[::-1]) == large
    assert names(0.1, test=0.2, seed=1) != large


def test_unlabeled_holds_no_labels():
    part = split_dataset(dataset_of(*IMAGES), 0.1)["unlabeled"]
    assert not part.objects and {image.status for image in part.images} == {Status.UNLABELED}


def test_a_group_stays_on_one_side_with_its_unlabelled_tiles():
    images = [i.without_labels() if "tile3" in i.name else i for i in IMAGES]
    parts = names(0.5, test=0.2, images=images, group_by=re.compile(r"well\d+"))
    wells = {part: {name.split("_")[0] for name in each} for part, each in parts.items()}
    assert len(wells["test"]) == 5
    assert wells["test"].isdisjoint(wells["labeled"] | wells["unlabeled"])


def test_shares_that_leave_nothing_to_train_on_are_refused():
    with pytest.raises(OrgatkError, match="too few"):
        names(0.5, 0.5, 0.5)

import numpy as np

from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.inference.clusters import members_of
from orgatk.inference.decomposition import _is_merged, _settled
from tests.helpers import disc

SIZE = 200, 400


def finds(*scored):
    return [Instance(mask, score=score) for mask, score in scored]


def test_a_chain_of_any_length_is_split_however_faint_its_finds():
    chain = [disc(30 + 25 * n, 50, 16) for n in range(12)]
    members = members_of(Mask.union(chain), finds(*((mask, 0.05) for mask in chain)), SIZE)
    assert len(members) == 12
    assert all(member.mask.iou(mask) == 1 for member, mask in zip(members, chain, strict=True))


def test_members_fill_the_mask_exactly():
    cluster = Mask.union([disc(50, 50, 20), disc(80, 50, 20)])
    members = members_of(cluster, finds((disc(48, 50, 20), 0.9), (disc(80, 50, 18), 0.9)), SIZE)
    assert len(members) == 2 and Mask.union([m.mask for m in members]).iou(cluster) == 1


def test_a_find_with_no_rim_of_its_own_needs_a_high_score():
    cyst, inside = disc(50, 50, 30), disc(50, 50, 10)
    assert not members_of(cyst, finds((cyst, 0.9), (inside, 0.4)), SIZE)
    assert len(members_of(cyst, finds((cyst, 0.9), (inside, 0.8)), SIZE)) == 2


def test_a_round_bulge_that_the_model_missed_is_a_member():
    large, small = disc(60, 60, 40), disc(105, 60, 18)
    _, found = members_of(Mask.union([large, small]), finds((large, 0.9)), SIZE)
    assert found.mask.iou(small) > 0.85


def test_a_mask_that_the_finds_do_not_account_for_stays_whole():
    slab = Mask(np.ones((100, 200), bool), 10, 10)
    assert not members_of(slab, finds((disc(40, 40, 12), 0.9), (disc(90, 40, 12), 0.9)), SIZE)


def test_a_parent_is_never_kept_beside_its_child():
    large, small = disc(60, 60, 40), disc(100, 60, 12)
    parent, children = Instance(Mask.union([large, small])), finds((large, 0.9), (small, 0.8))
    assert _is_merged(parent, children, chance=0.1, others=[parent])
    assert _settled([parent], {parent: children}) == children

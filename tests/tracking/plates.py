"""Time-lapses of discs, whose true tracks are known."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.data.mask import Mask
from orgatk.data.tracks import Moment
from orgatk.tracking.tracker import track_dataset

SIDE = 600


class Disc(NamedTuple):
    name: object
    place: complex
    radius: float
    score: float = 0.9

    @property
    def is_in_field(self):
        return 0 <= self.place.real < SIDE and 0 <= self.place.imag < SIDE

    def instance(self):
        reach = int(self.radius)
        pixels = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= self.radius
        mask = Mask(pixels, round(self.place.real) - reach, round(self.place.imag) - reach)
        return Instance(mask.cut_to(SIDE, SIDE), score=self.score, extra={"name": self.name})


BYSTANDERS = [
    Disc(number, place, 10 + 2 * number)
    for number, place in enumerate([110 + 90j, 320 + 120j, 500 + 100j, 130 + 480j, 470 + 510j])
]
"""They hold the plate still, and leave its middle free."""


def series(frames, well="A1"):
    images = (
        Image(
            f"{well}_t{time}.png",
            *(SIDE, SIDE, None),
            tuple(disc.instance() for disc in discs if disc.is_in_field),
            moment=Moment(well, time),
        )
        for time, discs in enumerate(frames)
    )
    return Dataset(tuple(images), threshold=0.5)


def moving_plate(count, shift=25, turn=1, growth=0.15, missing=0.08, frames=8, seed=0):
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, SIDE, (count, 2)) @ [1, 1j]
    radii, rates = rng.uniform(6, 14, count), 1 + growth * rng.uniform(1 / 3, 1, count)
    middle, heading = SIDE / 2 * (1 + 1j), np.exp(2j * np.pi * rng.random())
    for frame in range(frames):
        askew = np.exp(1j * np.radians(rng.uniform(-turn, turn)))
        seen = (places - middle) * askew + middle + (-1) ** frame * heading * shift / 2
        seen += rng.normal(0, 0.7, (count, 2)) @ [1, 1j]
        present = rng.permutation(count)[rng.random(count) >= missing].tolist()
        yield [Disc(n, seen[n], radii[n] * rates[n] ** frame) for n in present]


def points_of(dataset):
    """Each disc's track point in each frame that has it, by the disc's name."""
    points = defaultdict(list)
    for instance in dataset.objects:
        points[instance.extra["name"]].append(instance.track)
    return points


def tracked(*frames, **options):
    """The points of the discs, among bystanders."""
    return points_of(track_dataset(series([*BYSTANDERS, *f] for f in frames), **options))


def share_with_one_id(frames):
    ids = [{p.id for p in each} for each in points_of(track_dataset(series(frames))).values()]
    owners = np.bincount([track for each in ids for track in each])
    return np.mean([owners[list(each)].sum() == 1 for each in ids])

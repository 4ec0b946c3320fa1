"""Find what is wrong with a run's inputs before its first stage, not half an hour in."""

from pathlib import Path

from orgatk import launch
from orgatk.builtin import BUILTIN, located
from orgatk.choices import PIPE
from orgatk.data.dataset import Dataset
from orgatk.data.footprint import Footprint, Footprints
from orgatk.errors import OrgatkError
from orgatk.formats.datasets import read_dataset, read_images, require
from orgatk.pipeline import destination
from orgatk.pipeline.plan import MOST_PSEUDO_LABELED, Plan
from orgatk.progress import track
from orgatk.resuming.digest import digest


def checked_contents(plan: Plan) -> dict[Path, str]:
    """A digest of each input, as far as the run will use it."""
    given, datasets = plan.settings, _read_inputs(plan)
    inputs = given.init, given.weights, *datasets, *datasets.values()
    for stage in plan.stages():
        if stage.output:
            destination.check(stage.output, {stage.output.suffix}, inputs)
    starts = (given.init, given.weights, None if plan.labeled else BUILTIN)
    used: dict[Path, object] = {path: require(located(path)) for path in starts if path}
    used |= datasets
    if plan.unlabeled and plan.unlabeled not in (plan.labeled, given.val, plan.test):
        used[plan.unlabeled] = datasets[plan.unlabeled].sample(MOST_PSEUDO_LABELED, given.seed)
    return {path: digest(content) for path, content in used.items()}


def _read_inputs(plan: Plan) -> dict[Path, Dataset]:
    if launch.processes() > 1:
        raise OrgatkError("torchrun is for the train commands. `run --print-script` lists them.")
    if PIPE in (plan.labeled, plan.unlabeled, plan.settings.val, plan.test):
        raise OrgatkError("Several stages read each input, so `run` needs files, not a pipe.")
    paths = [path for path in (plan.labeled, plan.settings.val, plan.test) if path]
    datasets = [read_dataset(path) for path in paths]
    pictures = {dataset: _pictures(dataset) for dataset in datasets}
    for index, dataset in enumerate(datasets[1:], 1):
        dataset.labeled_part().in_categories(datasets[0].labeled_part().used_categories())
        for earlier in datasets[:index]:
            seen = Footprints(each for shown in pictures[earlier].values() for each in shown)
            if both := [name for name, shown in pictures[dataset].items() if seen.meet(shown)]:
                raise OrgatkError(
                    f"{both[0]} is in both {earlier.name} and {dataset.name}, wholly or in part. "
                    "Held-out images must be new: see `orgatk split`."
                )
    read = dict(zip(paths, datasets, strict=True))
    if plan.unlabeled:
        read[plan.unlabeled] = read_images([plan.unlabeled], None, plan.view, plan.pattern)
        read[plan.unlabeled].require_some_readable()
    return read


def _pictures(dataset: Dataset) -> dict[str, list[Footprint]]:
    """What each labelled image shows, by its name."""
    images = track(dataset.labeled_part().images, "Checking images")
    return {image.title: image.footprints() for image in images}

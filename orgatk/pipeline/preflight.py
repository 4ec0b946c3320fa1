"""Find what is wrong with a run's inputs before its first stage, not half an hour in."""

from pathlib import Path

from orgatk import launch
from orgatk.builtin import BUILTIN, located
from orgatk.data.dataset import Dataset
from orgatk.data.footprint import Footprint, Footprints
from orgatk.errors import OrgatkError
from orgatk.formats.datasets import STDIN, read_dataset, require
from orgatk.formats.digest import digest
from orgatk.pipeline.stages import MOST_PSEUDO_LABELED, Plan
from orgatk.progress import track


def check_inputs(plan: Plan) -> dict[Path, Dataset]:
    """Returns the data sets that it read."""
    if launch.processes() > 1:
        raise OrgatkError("torchrun is for the train commands. `run --print-script` lists them.")
    if STDIN in (plan.labeled, plan.unlabeled, plan.val, plan.test):
        raise OrgatkError("Several stages read each input, so `run` needs files, not a pipe.")
    paths = [path for path in (plan.labeled, plan.val, plan.test) if path]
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
        read[plan.unlabeled] = read_dataset(plan.unlabeled, view=plan.view)
        read[plan.unlabeled].require_some_readable()
    return read


def contents_of(plan: Plan, datasets: dict[Path, Dataset]) -> dict[Path, str]:
    """A digest of each input, as far as the run will use it."""
    starts = (plan.init, plan.weights, None if plan.labeled else BUILTIN)
    used: dict[Path, object] = {path: require(located(path)) for path in starts if path}
    used |= datasets
    if plan.unlabeled and plan.unlabeled not in (plan.labeled, plan.val, plan.test):
        used[plan.unlabeled] = datasets[plan.unlabeled].sample(MOST_PSEUDO_LABELED, plan.seed)
    return {path: digest(content) for path, content in used.items()}


def _pictures(dataset: Dataset) -> dict[str, list[Footprint]]:
    """What each labelled image shows, by its name."""
    images = track(dataset.labeled_part().images, "Checking images")
    return {image.name: image.footprints() for image in images}

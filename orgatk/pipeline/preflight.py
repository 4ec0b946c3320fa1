"""Find what is wrong with a run's inputs before its first stage, not half an hour in."""

from orgatk.data.dataset import Dataset, fingerprint
from orgatk.errors import OrgatkError
from orgatk.formats.datasets import STDIN, read_dataset
from orgatk.pipeline.stages import Plan
from orgatk.progress import track


def check_inputs(plan: Plan) -> list[Dataset]:
    """Returns the data sets that it read."""
    if STDIN in (plan.labeled, plan.unlabeled, plan.val, plan.test):
        raise OrgatkError("Several stages read each input, so `run` needs files, not a pipe.")
    paths = [path for path in (plan.labeled, plan.val, plan.test) if path]
    labeled, *held_out = datasets = [read_dataset(path) for path in paths]
    pictures = {dataset: _pictures(dataset) for dataset in datasets}
    for index, dataset in enumerate(held_out, 1):
        dataset.labeled_part().in_categories(labeled.labeled_part().used_categories())
        for earlier in datasets[:index]:
            if both := pictures[dataset].keys() & pictures[earlier].keys():
                raise OrgatkError(
                    f"{pictures[dataset][min(both)]} is in both {earlier.name} and "
                    f"{dataset.name}. Held-out images must be new: see `orgatk split`."
                )
    if plan.unlabeled:
        datasets.append(read_dataset(plan.unlabeled))
        datasets[-1].require_some_readable()
    return datasets


def _pictures(dataset: Dataset) -> dict[str, str]:
    """The names of the labelled images, by fingerprint."""
    images = track(dataset.labeled_part().images, "Checking images")
    return {fingerprint(image.read()): image.name for image in images}

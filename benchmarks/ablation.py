"""The paper's Tables 4 and 5: each stage added in turn, with 15 labels.

Every arm trains its segmenter on the same number of crops, its teacher's included. On a CPU that
is the same time, and it lets arms run side by side without slowing one another's schedules.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from statistics import mean, stdev
from typing import Annotated

import typer

from benchmarks.harness import SCORE_NAMES, Results, print_table, scores
from benchmarks.m_orgaquant import DataArg
from orgatk.presets import DEFAULT

TEACHER_SHARE = 0.25
GENERATOR_SHARE = 0.5
"""It comes on top of its arms' crops, which favours them."""
SYNTHETIC_IMAGES = 200
STRATEGIES = {"none": "+ synthesis", "S": "+ instance augmentation, S", "SRT": "SRT in place of S"}
ARMS = {"supervised": "Supervised", "pseudo": "+ pseudo-labels", "unmix": "+ unmixing"} | STRATEGIES
WITHOUT_UNMIXING = "supervised", "pseudo"
IN_PM = "map", "f1", "dice", "aji"

Scores = dict[str, dict[str, float]]
"""On all the objects, and on the severely overlapped."""


class Trial:
    """One seed. Its arms share a teacher, pseudo-labels and a generator."""

    def __init__(self, results: Results, data: Path, seed: int, crops: int, device: str) -> None:
        self.results, self.labels, self.unlabeled = (
            results,
            data / "labeled-15.json",
            data / "unlabeled",
        )
        self.seed, self.crops, self.device = seed, crops, device
        self.seeded = "--seed", seed, "--device", device

    def made(self, name: str, *command: object) -> Path:
        return self.results.made(f"{self.seed}-{name}", *command)

    def trained(self, name: str, share: float, batch: int, *command: object) -> Path:
        factor = 1 if self.device == "cpu" else DEFAULT.training.cuda_batch_factor
        steps = max(round(share * self.crops / batch / factor), 1)
        return self.made(f"{name}.safetensors", *command, "--steps", steps, *self.seeded)

    def arms(self, pool: ThreadPoolExecutor, test: Path) -> dict[str, Future[Scores]]:
        recipe, labels = DEFAULT.training, self.labels

        def supervised(name: str, share: float) -> Path:
            return self.trained(
                name, share, recipe.teacher_batch, "train-teacher", labels, "--imagenet"
            )

        def student(arm: str, *options: object) -> Scores:
            batch = recipe.labeled_batch + recipe.unlabeled_batch
            command = "train-student", labels, "--teacher", teacher, *options
            return self.scored(arm, self.trained(arm, 1 - TEACHER_SHARE, batch, *command), test)

        def with_synthesis(strategy: str) -> Scores:
            how = "--strategy", strategy, "--seed", self.seed
            moved = self.made(f"{strategy}.json", "augment", unmixed, *how)
            drawing = "--model", gan, "--limit", SYNTHETIC_IMAGES, *self.seeded
            drawn = self.made(f"{strategy}.h5", "synth", moved, *drawing)
            return student(strategy, "--pseudo", unmixed, "--synthetic", drawn, "--gan", gan)

        def alone() -> Scores:
            return self.scored("supervised", supervised("supervised", 1), test)

        arms = {"supervised": pool.submit(alone)}
        teacher = supervised("teacher", TEACHER_SHARE)
        labeling = "--model", teacher, "--poses", recipe.tta, *self.seeded
        raw = self.made("pseudo.json", "pseudo", self.unlabeled, *labeling)
        arms["pseudo"] = pool.submit(student, "pseudo", "--pseudo", raw, "--no-unmix")
        unmixed = self.made("unmixed.json", "unmix", raw, "--device", self.device)
        arms["unmix"] = pool.submit(student, "unmix", "--pseudo", unmixed)
        contours = self.made("contours.h5", "contours", labels, unmixed)
        gan = self.trained(
            "gan", GENERATOR_SHARE, DEFAULT.gan_training.batch, "train-gan", contours
        )
        return arms | {strategy: pool.submit(with_synthesis, strategy) for strategy in STRATEGIES}

    def scored(self, arm: str, model: Path, test: Path) -> Scores:
        options = "--model", model, "--min-score", 0.05, "--device", self.device
        plain = ["--no-unmix"] * (arm in WITHOUT_UNMIXING)
        found = self.made(f"{arm}-{test.name}", "predict", test, *options, *plain)
        return self.results.get(
            f"{found.stem} scores",
            lambda: {"all": scores(test, found), "severe": scores(test, found, "--severe")},
        )


def main(
    data: DataArg,
    crops: Annotated[int, typer.Option(help="For each arm.")] = 20_000,
    seeds: Annotated[int, typer.Option(min=2)] = 3,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    jobs: Annotated[int, typer.Option(help="Arms that train at once.")] = 1,
    test: Annotated[str, typer.Option(help="The file in DATA to score on.")] = "test.json",
    work: Path = Path("results/ablation"),
) -> None:
    results = Results(work)
    trials = [Trial(results, data, seed, crops, device) for seed in range(seeds)]
    with ThreadPoolExecutor(jobs) as pool, ThreadPoolExecutor(jobs) as preparing:
        started = list(preparing.map(lambda trial: trial.arms(pool, data / test), trials))

    def spread(arm: str, objects: str, *keys: str) -> str:
        values = [sum(each[arm].result()[objects][key] for key in keys) for each in started]
        return f"{mean(values):.1f} ± {stdev(values):.1f}"

    print_table(
        ("Arm", *SCORE_NAMES.values(), "PM"),
        (
            [name, *(spread(arm, "all", key) for key in SCORE_NAMES), spread(arm, "all", *IN_PM)]
            for arm, name in ARMS.items()
        ),
    )
    print_table(
        ("On the severely overlapped", *(SCORE_NAMES[key] for key in IN_PM)),
        ([name, *(spread(arm, "severe", key) for key in IN_PM)] for arm, name in ARMS.items()),
    )


if __name__ == "__main__":
    typer.run(main)

"""What each stage adds with 15 labels, from the built-in model and from ImageNet.

The students of a trial share a teacher, and train on the same number of crops. On a CPU that is
the same time, and it lets trials run side by side without slowing one another's schedules.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import mean, stdev
from typing import Annotated

import typer

from benchmarks.few_labels import DataArg
from benchmarks.harness import SCORE_NAMES, Results, print_table, scores
from orgatk.presets import DEFAULT

STARTS = {"builtin": (), "imagenet": ("--imagenet",)}
TEACHER_SHARE, GENERATOR_SHARE = 0.5, 1.0
"""Of a student's crops. The generator's come on top, which favours its arm."""
CROPS_PER_PSEUDO_LABELED, CROWDS = 20, 100
ARMS = "Teacher", "+ pseudo-labels", "+ unmixing", "+ synthesis"


class Trial:
    def __init__(self, results: Results, data: Path, start: str, seed: int, crops: int) -> None:
        self.results, self.data, self.start, self.seed, self.crops = (
            results,
            data,
            start,
            seed,
            crops,
        )
        self.labels = data / "labeled-15.json"

    def made(self, name: str, *command: object) -> Path:
        return self.results.made(f"{self.start}-{self.seed}-{name}", *command)

    def trained(self, name: str, steps: float, *command: object) -> Path:
        options = "--steps", max(round(steps), 1), "--seed", self.seed, "--device", "cpu"
        return self.made(f"{name}.safetensors", *command, *options)

    def arms(self, test: Path) -> list[dict[str, float]]:
        recipe, labels, seeded = DEFAULT.training, self.labels, ("--seed", self.seed)
        steps = TEACHER_SHARE * self.crops / recipe.teacher_batch
        teacher = self.trained("teacher", steps, "train-teacher", labels, *STARTS[self.start])
        some = "--limit", self.crops // CROPS_PER_PSEUDO_LABELED, "--poses", recipe.tta, *seeded
        raw = self.made("pseudo.json", "pseudo", self.data / "unlabeled", "--model", teacher, *some)
        unmixed = self.made("unmixed.json", "unmix", raw)

        steps = self.crops / (recipe.labeled_batch + recipe.unlabeled_batch)
        student = "train-student", labels, "--teacher", teacher, "--pseudo", unmixed
        plain = self.trained("student", steps, *student)
        with_crowds = self.trained("crowds", steps, *student, "--synthetic", self.crowds(unmixed))
        models = (teacher, "--no-unmix"), (plain, "--no-unmix"), (plain,), (with_crowds,)
        return [
            self.results.get(
                f"{self.start} {self.seed} {arm} {test.name}",
                lambda model=model: scores(test, "--model", *model),
            )
            for arm, model in zip(ARMS, models, strict=True)
        ]

    def crowds(self, outlines: Path) -> Path:
        contours = self.made("contours.h5", "contours", self.labels, outlines)
        steps = GENERATOR_SHARE * self.crops / DEFAULT.gan_training.batch
        gan = self.trained("gan", steps, "train-gan", contours)
        layouts = self.made("crowds.json", "augment", outlines, "--crowds", CROWDS)
        return self.made("crowds.h5", "synth", layouts, "--model", gan, "--seed", self.seed)


def main(
    data: DataArg,
    crops: Annotated[int, typer.Option(help="For each student.")] = 2500,
    seeds: Annotated[int, typer.Option(min=2)] = 3,
    jobs: Annotated[int, typer.Option(help="Trials that run at once.")] = 1,
    test: Annotated[str, typer.Option(help="The file in DATA to score on.")] = "dev-61.json",
    work: Path = Path("results/ablation"),
) -> None:
    results = Results(work)
    trials = [Trial(results, data, *each, crops) for each in product(STARTS, range(seeds))]
    with ThreadPoolExecutor(jobs) as pool:
        done = dict(zip(trials, pool.map(lambda t: t.arms(data / test), trials), strict=True))

    def spread(start: str, arm: int, key: str) -> str:
        values = [arms[arm][key] for trial, arms in done.items() if trial.start == start]
        return f"{mean(values):.1f} ± {stdev(values):.1f}"

    print_table(
        ("Start", "Arm", *SCORE_NAMES.values()),
        (
            [start, name, *(spread(start, arm, key) for key in SCORE_NAMES)]
            for start, (arm, name) in product(STARTS, enumerate(ARMS))
        ),
    )


if __name__ == "__main__":
    typer.run(main)

"""`orgatk run` on M-OrgaQuant with its default settings, and what `unmix` adds to `pseudo`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import SCORE_NAMES, Results, figures, orgatk, print_table, scores

DataArg = Annotated[
    Path, typer.Argument(help="Holds labeled-15.json, labeled-76.json, test.json and unlabeled/.")
]


def main(
    data: DataArg,
    minutes: float = 12,
    labels: Annotated[list[int] | None, typer.Option(help="15 or 76. Repeatable.")] = None,
    work: Path = Path("results/m-orgaquant"),
) -> None:
    results, test, counts = Results(work), data / "test.json", labels or (15, 76)

    def run(count: int) -> dict[str, float]:
        sources = data / f"labeled-{count}.json", "--unlabeled", data / "unlabeled"
        timing = orgatk("run", *sources, "--minutes", minutes, "-o", work / str(count))
        return {"minutes": timing.seconds / 60, "gigabytes": timing.megabytes / 1024}

    def models() -> Iterator[list[object]]:
        for count in counts:
            cost = results.get(f"{count} run", partial(run, count))
            for name in "teacher", "student":
                model = "--model", work / f"{count}/{name}.safetensors"
                result = results.get(f"{count} {name}", partial(scores, test, *model))
                yield [count, name, *figures(result), *figures(cost, cost)]

    def unmixing() -> Iterator[list[object]]:
        for count in counts:
            teacher = "--model", work / f"{count}/teacher.safetensors"
            every = "--box-threshold", 0.05
            raw = results.made(f"{count}-raw.json", "pseudo", test, *teacher)
            files = {
                "`pseudo`": raw,
                "`unmix`": results.made(f"{count}-unmixed.json", "unmix", raw),
                "Every find": results.made(f"{count}-all.json", "pseudo", test, *teacher, *every),
            }
            for name, file in files.items():
                yield [count, name, *figures(scores(test, file), ("f1", "severe_recall"))]

    print_table(("Labels", "Model", *SCORE_NAMES.values(), "Minutes", "GB"), models())
    print_table(("Labels", "Output", "F1", "Severe recall"), unmixing())


if __name__ == "__main__":
    typer.run(main)

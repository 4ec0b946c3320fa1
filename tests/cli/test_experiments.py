"""The commands of docs/experiments.md, as they stand there."""

from pathlib import Path

import numpy as np

from tests.pages import commands_of, rows_of


def test_the_page_goes_from_images_to_the_simulated_ec50(cli):
    for line in commands_of("experiments.md"):
        cli(line)

    [curve] = rows_of("response/curves.csv")
    assert 0.5 < float(curve["ec50"]) < 2 and float(curve["hill"]) < 0
    assert [well["status"] for well in rows_of("response/wells.csv")] == ["ok"] * 24
    assert "EC50" in Path("response/curve_drug.svg").read_text("utf-8")

    last = [row for row in rows_of("growth.csv") if row["time"] == "4"]
    folds = [
        np.median([float(row["area_fold"]) for row in last if row["well"].endswith(column)])
        for column in ("01", "08")
    ]
    assert folds[0] > 1.25 > folds[1]
    doses = [row for row in rows_of("doses.csv") if row["time"] == "4"]
    assert [row["wells"] for row in doses] == ["3"] * 8
    assert "C08_t02.png" in Path("report.html").read_text("utf-8")

"""How far training has come, and its log of losses and scores."""

from dataclasses import dataclass, field
from pathlib import Path

from orgatk.formats import csv_file

MOST_ROWS = 500


@dataclass(frozen=True)
class Progress:
    """Where a step left training. Its losses are known only later."""

    step: int
    spent: float
    ends_row: bool


@dataclass
class History:
    seconds: float
    """The whole schedule's, if that is by the clock."""
    spent: float = 0.0
    step: int = 0
    share: float = 0.0
    rows: list[dict[str, float]] = field(default_factory=list)
    recent: list[dict[str, float]] = field(default_factory=list)
    """The steps since the last row."""
    halvings: int = 0
    """How often the batches have been halved, to fit in a GPU's memory."""

    def advance(self, share: float, spent: float) -> Progress:
        ends_row = int(self.share * MOST_ROWS) < int(share * MOST_ROWS)
        self.step, self.share, self.spent = self.step + 1, share, spent
        return Progress(self.step, spent, ends_row)

    def add_losses(self, progress: Progress, losses: dict[str, float]) -> None:
        self.recent.append({"loss": sum(losses.values()), **losses})
        if progress.ends_row:
            count = len(self.recent)
            means = {key: sum(each[key] for each in self.recent) / count for key in self.recent[0]}
            self.rows.append({"step": progress.step, "minutes": progress.spent / 60, **means})
            self.recent = []

    def add_scores(self, scores: dict[str, float]) -> None:
        self.rows[-1] |= scores

    def write(self, path: Path) -> None:
        columns = list(dict.fromkeys(key for row in self.rows for key in row))
        csv_file.write(path, columns, self.rows)

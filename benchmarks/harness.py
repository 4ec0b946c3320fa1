"""Run commands as users type them, time them, and keep each result as it comes."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orgatk.outputs.atomic import write_whole

ORGATK = sys.executable, "-m", "orgatk"
PEER = sys.executable, "-m", "benchmarks.peers"
SCORE_NAMES = {
    "map": "mAP",
    "f1": "F1",
    "dice": "Dice",
    "aji": "AJI",
    "severe_recall": "Severe recall",
}

# A child's peak memory starts from its parent's, so each command gets a small parent of its own.
STOPWATCH = """
import os, sys, time
started = time.monotonic()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.monotonic() - started} {usage.ru_maxrss}", file=sys.stderr)
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str


def timed(*words: object) -> Timing:
    command = [sys.executable, "-S", "-c", STOPWATCH, *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{' '.join(command[4:])} failed:\n{result.stderr}")
    seconds, kilobytes = map(float, result.stderr.splitlines()[-1].split())
    return Timing(seconds, kilobytes / 1024, result.stdout)


def orgatk(*words: object) -> Timing:
    return timed(*ORGATK, *words)


def peer(*words: object) -> Timing:
    return timed(*PEER, *words)


def steady(run: Callable[[int], Timing], few: int, many: int) -> dict[str, float]:
    """Start-up and the time an item, from the line through two sizes."""
    small, large = run(few), run(many)
    each = (large.seconds - small.seconds) / (many - few)
    return {"start": small.seconds - few * each, "each": each, "megabytes": large.megabytes}


def scores(truth: Path, *options: object) -> dict[str, float]:
    return json.loads(orgatk("eval", truth, *options, "--json").output)


def figures(result: Mapping[str, float], keys: Iterable[str] = SCORE_NAMES) -> list[str]:
    return [f"{result[key]:.1f}" if key in result else "" for key in keys]


def linked(files: Sequence[Path], count: int, folder: Path) -> Path:
    """A folder of so many images, which repeats the files if there are too few."""
    folder = folder.with_name(f"{folder.name}-{count}")
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        file = files[index % len(files)]
        if not (link := folder / f"{index:05d}{file.suffix}").exists():
            link.symlink_to(file.resolve())
    return folder


class Results:
    """A benchmark that is stopped goes on from the last result that it saved."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / "results.json"
        self.saved = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, name: str, measure: Callable[[], Any]) -> Any:
        if name not in self.saved:
            result = measure()
            with self.lock:
                self.saved[name] = result
                write_whole(self.path, json.dumps(self.saved, indent=1).encode())
            print(f"Measured {name}", file=sys.stderr, flush=True)
        return self.saved[name]

    def made(self, name: str, *command: object) -> Path:
        """The file of this name, which the orgatk command writes unless it already has."""
        self.get(name, lambda: orgatk(*command, "-o", self.folder / name).seconds)
        return self.folder / name


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time."""
    print("\n|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)

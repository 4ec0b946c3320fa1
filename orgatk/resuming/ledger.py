"""What a run's folder holds already, and from which inputs and settings."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path

from orgatk.formats import json_file
from orgatk.outputs.atomic import write_whole
from orgatk.resuming.checkpoint import Checkpoint
from orgatk.resuming.digest import digest

log = logging.getLogger(__name__)


@dataclass
class Entry:
    work: str
    minutes: float | None
    """The time that the stage was given, which it must be given again if it is to resume."""
    seconds: float = 0.0
    status: int | None = None
    """None until it has finished."""


class Ledger:
    """With `force`, all is done again and no earlier model is kept.

    A forced run that was stopped is carried on by the next, which would otherwise undo its work.
    """

    def __init__(self, folder: Path, force: bool = False) -> None:
        self.path, self.force = folder / ".stages.json", force
        self.entries: dict[str, Entry] = {}
        self.unfinished = folder / ".stages.forced"
        afresh = force and not self.unfinished.exists()
        if afresh:
            self.save()
            self.unfinished.touch()
        if self.path.exists():
            recorded = json_file.loads(json_file.read_bytes(self.path), str(self.path))
            with json_file.parsing(str(self.path), "a stage"):
                self.entries = {name: Entry(**entry) for name, entry in recorded.items()}

    def open(self, output: Path, work: str, minutes: float | None) -> Entry:
        """The earlier entry for this work, or else a new one."""
        entry = self.entries.get(output.name)
        if not entry or entry.work != work:
            if output.suffix == ".safetensors":
                self._clear(Checkpoint(output, work))
            entry = self.entries[output.name] = Entry(work, minutes)
            self.save()
        if not output.exists():
            entry.status = None
        return entry

    def close(self) -> None:
        self.unfinished.unlink(missing_ok=True)

    def save(self) -> None:
        entries = {name: asdict(entry) for name, entry in self.entries.items()}
        write_whole(self.path, json_file.dumps(entries))

    def _clear(self, files: Checkpoint) -> None:
        """Hours of training are not lost to a changed option, so they are moved aside."""
        earlier = [path for path in (files.model, files.path, files.log) if path.exists()]
        if self.force:
            for path in earlier:
                path.unlink()
        elif earlier:
            shelf = self.path.parent / "replaced" / digest(earlier[0])[:8]
            shelf.mkdir(parents=True, exist_ok=True)
            for path in earlier:
                path.replace(shelf / path.name)
            log.info("The %s from other inputs or settings is now in %s", files.model.stem, shelf)

"""Results saved as they come, so that a command that is stopped need not start again."""

import json
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from orgatk.data.dataset import Image
from orgatk.errors import OrgatkError
from orgatk.outputs.atomic import hidden_beside, locked
from orgatk.resuming.digest import picture_stamp
from orgatk.resuming.packing import packed, unpacked

log = logging.getLogger(__name__)
SECONDS_BETWEEN_SAVES = 2


class Journal:
    """Bytes by key. What was saved under another `work`, such as another model's, is dropped."""

    def __init__(self, database: sqlite3.Connection, work: str) -> None:
        self._database, self._work, self._saved = database, work, time.monotonic()
        database.execute("CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, work, value)")
        if database.execute("DELETE FROM done WHERE work != ?", [work]).rowcount:
            log.info("The model or the settings have changed, so this starts again")
        if count := database.execute("SELECT COUNT(*) FROM done").fetchone()[0]:
            log.info("Resuming, with %d images done", count)
        self.worth_keeping = bool(count)

    def get(self, key: str) -> bytes | None:
        row = self._database.execute("SELECT value FROM done WHERE key = ?", [key]).fetchone()
        return row and row[0]

    def put(self, key: str, value: bytes) -> None:
        self._database.execute("REPLACE INTO done VALUES (?, ?, ?)", [key, self._work, value])
        if time.monotonic() - self._saved >= SECONDS_BETWEEN_SAVES:
            self._database.commit()
            self._saved, self.worth_keeping = time.monotonic(), True


@contextmanager
def journal_for(output: Path | None, work: str) -> Iterator[Journal | None]:
    """It is removed when the block ends well. A pipe has none."""
    if output is None:
        yield None
        return
    path = hidden_beside(output, "done")
    with locked(output):
        # The output's lock is enough, and SQLite's own is unreliable on a cluster's file system.
        address = f"{path.absolute().as_uri()}?nolock=1"
        try:
            with closing(sqlite3.connect(address, uri=True)) as database:
                journal = Journal(database, work)
                try:
                    yield journal
                except BaseException as stop:
                    with suppress(sqlite3.Error):
                        database.commit()
                    if isinstance(stop, OrgatkError) and not journal.worth_keeping:
                        path.unlink()
                    raise
        except sqlite3.OperationalError as error:
            raise OrgatkError(
                f"Cannot write {output}: {error}. Make room, and run this again."
            ) from None
        except sqlite3.DatabaseError:
            raise OrgatkError(f"{path} is damaged. Remove it, to start again.") from None
        path.unlink()


def resumed(
    label: Callable[[Iterable[Image]], Iterator[Image]],
    images: Iterable[Image],
    journal: Journal | None,
) -> Iterator[Image]:
    """As `label(images)`, in the same order. An image whose file has changed is done again."""
    if journal is None:
        yield from label(images)
        return
    # `label` reads ahead, so each image waits here: as its result, or as the key to save that by.
    waiting: deque[Image | str] = deque()

    def undone() -> Iterator[Image]:
        for image in images:
            key = picture_stamp(image)
            if saved := journal.get(key):
                unexplained, _, instances = saved.partition(b" ")
                done = image.predicted(unpacked(instances))
                waiting.append(replace(done, unexplained=json.loads(unexplained)))
            else:
                waiting.append(key)
                yield image

    for result in label(undone()):
        while isinstance(entry := waiting.popleft(), Image):
            yield entry
        if result.is_outlined:
            journal.put(
                entry, f"{json.dumps(result.unexplained)} ".encode() + packed(result.instances)
            )
        yield result
    yield from (entry for entry in waiting if isinstance(entry, Image))

"""A folder of results that a command may write again, among files that are not its own."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from orgatk.errors import OrgatkError
from orgatk.outputs.atomic import new_files

RECORD = ".orgatk-sha256"
"""Lists the checksums and names of what was last written."""


def renew(
    folder: Path, files: Mapping[str, bytes], force: bool, protected: Iterable[Path] = ()
) -> None:
    """Writes the files, and removes the rest of what the last call wrote.

    A file that someone else wrote or has edited is never removed, and is replaced only by `force`.
    """
    with new_files(folder, force=True, protected=protected) as write:
        record = folder / RECORD
        written = record.read_text("utf-8", "replace").splitlines() if record.exists() else []
        names = {line.partition("  ")[2] for line in written}
        own = [
            path
            for path in folder.iterdir()
            if path.name in names
            and path.is_file()
            and _line(path.name, path.read_bytes()) in written
        ]
        for name, data in files.items():
            path = folder / name
            if path.is_dir():
                raise OrgatkError(f"{path} is a folder. Give -o another folder.")
            write(name, data)
            if path.exists() and not (force or path in own or path.read_bytes() == data):
                raise OrgatkError(
                    f"{path} has been edited, or is not from this command. Give -o another "
                    "folder, or --force to replace it."
                )
        write(RECORD, "".join(f"{_line(*file)}\n" for file in files.items()).encode())
        for path in own:
            if path.name not in files:
                path.unlink()


def _line(name: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}  {name}"

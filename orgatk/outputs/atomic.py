"""Outputs that are whole or absent, and that one command writes at a time."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from orgatk.errors import OrgatkError


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold an output against other processes and threads. Its holder may lock it again.

    The system lets go when a process dies, and the next holder clears what that one left.
    """
    with _folder_for(path), ExitStack() as stack:
        file = hidden_beside(path.parent.resolve() / path.name, "lock")
        lock = filelock.FileLock(file, timeout=0, is_singleton=True)
        try:
            stack.enter_context(lock)
        except filelock.Timeout:
            raise OrgatkError(
                f"Another command is writing {path}. Wait for it, or give -o another name."
            ) from None
        if lock.lock_counter == 1:
            stack.callback(_remove, file)
            _remove(hidden_beside(path, "draft"))
        yield


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` only if the block ends well."""
    draft = hidden_beside(path, "draft")
    with needing_room(path), locked(path):
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            _remove(draft)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


@contextmanager
def new_files(
    folder: Path, force: bool, protected: Iterable[Path] = ()
) -> Iterator[Callable[[str, bytes], None]]:
    """Files by their path in `folder`, which all appear at the end or else not at all.

    One that is there already is replaced only by `force`, and never if `protected`.
    """
    if folder.exists() and not folder.is_dir():
        raise OrgatkError(f"{folder} is a file. Give -o the name of a folder.")
    drafts: dict[Path, Path] = {}
    inputs = {path.resolve() for path in protected}

    def write(name: str, data: bytes) -> None:
        path = folder / name
        if path.exists():
            if path.resolve() in inputs:
                if path.read_bytes() == data:
                    return
                raise OrgatkError(f"{path} is an input, and would be lost. Give -o another folder.")
            if not force:
                raise OrgatkError(
                    f"{path} exists. Give -o another folder, or --force to replace it."
                )
        drafts[path] = staging / str(len(drafts))
        drafts[path].write_bytes(data)

    with needing_room(folder), locked(folder / "files"):
        staging = folder / ".files.drafts"
        staging.mkdir(exist_ok=True)
        try:
            yield write
            for path, draft in drafts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.replace(path)
        finally:
            shutil.rmtree(staging)


def hidden_beside(path: Path, role: str) -> Path:
    """A working file that belongs to an output."""
    return path.with_name(f".{path.name}.{role}")


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """A failed write does not say which file it was for."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OrgatkError(
            f"Cannot write {path}: {os.strerror(error.errno)}. Make room, and run this again."
        ) from None


@contextmanager
def _folder_for(path: Path) -> Iterator[None]:
    """New folders stay only if something is left in them."""
    new = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for folder in new:
                folder.rmdir()


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()

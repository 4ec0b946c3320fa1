"""Errors that the user can put right."""

from collections.abc import Sequence

SOME_UNREADABLE = 3
"""The exit status of a command that did its work on all but some broken images."""


def first_few(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


class OrgatkError(Exception):
    """Its message names the file, the cause and the remedy, and is shown without a traceback."""


class ArgumentError(OrgatkError, ValueError):
    """A Python call was given a value that it cannot use."""


class UnreadableImageError(OrgatkError):
    """One image is missing or broken. Work on a batch can go on without it."""


class AmbiguousStackError(OrgatkError):
    """An image has channels or planes, and none was chosen. It is not broken, so work stops."""


class DivergedError(OrgatkError):
    """Training met a loss that is not a number."""

    def __init__(self, message: str, last_good: object) -> None:
        super().__init__(message)
        self.last_good = last_good


class StoppedError(OrgatkError):
    """A signal asked training to stop, and it did so at the end of a step."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal

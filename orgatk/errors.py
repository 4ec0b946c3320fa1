"""Errors that the user can put right."""

SOME_UNREADABLE = 3
"""The exit status of a command that did its work on all but some broken images."""


class OrgatkError(Exception):
    """Its message names the file, the cause and the remedy, and is shown without a traceback."""


class UnreadableImageError(OrgatkError):
    """One image is missing or broken. Work on a batch can go on without it."""


class AmbiguousStackError(OrgatkError):
    """An image has channels or planes, and none was chosen. It is not broken, so work stops."""

"""The command being run, which outputs record. Under `run` it is each stage's own."""

from contextvars import ContextVar

command_line: ContextVar[str] = ContextVar("command_line", default="")


def provenance(seed: int | None = None) -> dict[str, str | int]:
    return {"command": command_line.get(), **({} if seed is None else {"seed": seed})}

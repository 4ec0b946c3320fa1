"""Outputs are whole or absent, whatever befalls the command that writes them."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from orgatk.errors import OrgatkError
from orgatk.outputs.atomic import locked, write_whole

HALF_WRITE = """
import pathlib, sys
from orgatk.outputs.atomic import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""


@contextmanager
def half_written(path):
    """By another process, which is killed at the end."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HALF_WRITE, path], **pipes) as writer:
        assert writer.stdout.readline()
        try:
            yield
        finally:
            writer.kill()


def test_a_second_writer_is_refused_until_the_first_dies_and_then_clears_up(tmp_path):
    path = tmp_path / "a.json"
    with half_written(path), pytest.raises(OrgatkError, match="Another command is writing"):
        write_whole(path, b"second")
    assert len(list(tmp_path.iterdir())) == 2 and not path.exists()
    with locked(path):
        pass
    assert not list(tmp_path.iterdir())


def test_the_holder_of_a_lock_may_write_and_leaves_no_empty_folder(tmp_path):
    kept, given_up = tmp_path / "new/a.json", tmp_path / "other/deep/a.json"
    with locked(kept), locked(given_up):
        write_whole(kept, b"whole")
    assert sorted(tmp_path.rglob("*")) == [kept.parent, kept]

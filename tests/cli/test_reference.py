import subprocess

import pytest

from scripts.reference import ROOT, generated_files


def test_generated_files_are_current():
    files = generated_files()
    stale = [p.name for p, text in files.items() if not p.exists() or p.read_text("utf-8") != text]
    assert not stale and set(ROOT.glob("man/*")) <= files.keys(), "run `make reference`"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("train-", "train-teacher train-gan train-student"),
        ("unmix a.json --mo", "--model"),
        ("augment a.json --strategy S", "S SR ST SRT"),
        ("unmix --model t", ""),
    ],
)
def test_bash_completes(typed, offered):
    script = (
        f"source completions/orgatk.bash; COMP_WORDS=(orgatk {typed}); "
        f"COMP_CWORD={len(typed.split())}; _orgatk; echo ${{COMPREPLY[*]}}"
    )
    assert subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).strip() == offered

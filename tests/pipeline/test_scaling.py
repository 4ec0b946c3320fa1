"""Several processes give what one would."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from orgatk.formats.datasets import read_dataset
from orgatk.models.header import read_header
from tests.helpers import load_json

ROOT = Path(__file__).parents[2]
SHARDED = {
    "predict {0}/test.json --model {0}/teacher.safetensors --min-score 0.05": "json",
    "pseudo {0}/all.json --model {0}/teacher.safetensors --exclude {0}/labeled.json": "json",
    "unmix {0}/pseudo.json": "json",
    "synth {0}/pseudo.json --model {0}/gan.safetensors": "h5",
}


def contents(name):
    def described(image):
        objects = [(i.id, i.parent, i.score, i.mask.box, i.mask.area) for i in image.instances]
        return image.id, image.name, image.extra, objects, image.read().tobytes()

    dataset = read_dataset(Path(name))
    return dataset.threshold, dataset.made_with, [described(image) for image in dataset.images]


@pytest.mark.parametrize(("line", "suffix"), SHARDED.items(), ids=[s.split()[0] for s in SHARDED])
def test_merged_shards_equal_one_process(cli, project, line, suffix):
    line = line.format(project)
    cli(f"{line} -o whole.{suffix}")
    for number in range(3):
        cli(f"{line} --shard {number}/3 -o {number}.{suffix}")
    cli(f"merge 2.{suffix} 0.{suffix} 1.{suffix} -o merged.{suffix}")
    assert contents(f"merged.{suffix}") == contents(f"whole.{suffix}")


def test_merge_refuses_what_would_be_a_wrong_result(cli, project):
    cli(f"train-teacher {project}/test.json --steps 1 -o other.safetensors")
    line = f"predict {project}/test.json --model {project}/teacher.safetensors"
    cli(f"{line} --shard 1/2 -o 1.json")
    cli(f"{line} --shard 2/2 --min-score 0.9 -o strict.json")
    cli(f"{line} --shard 2/2 --model other.safetensors -o other.json")
    for others, cause in [
        ("", "missing: 2/2"),
        ("1.json", "repeated"),
        ("strict.json", "another setting"),
        ("other.json", "another model"),
        (f"{project}/test.json", "not a shard"),
    ]:
        assert cause in cli(f"merge 1.json {others} -o out.json", expect=1).err
    assert not Path("out.json").exists()


def test_the_xargs_form_in_the_manual(cli, project):
    [line] = [s for s in (ROOT / "docs/screens.md").read_text().splitlines() if "| xargs" in s]
    Path("plates").symlink_to(project / "images")
    Path("student.safetensors").symlink_to(project / "teacher.safetensors")
    program = f"{shlex.quote(sys.executable)} -m orgatk"
    subprocess.run(line.replace("4", "2").replace("orgatk", program), shell=True, check=True)
    cli("merge part-1.json part-2.json -o found.json")
    assert len(load_json(Path("found.json"))["images"]) == 30


def test_two_processes_train_one_model_though_one_has_no_objects(cli, project):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    loopback = [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    arguments = ["train-teacher", project / "test.json", "--steps", "4", "--device", "cpu"]
    worker = ROOT / "tests/uneven_worker.py"
    subprocess.run([*launcher, *loopback, worker, *arguments, "-o", "a.safetensors"], check=True)
    assert Path("weights-0").read_text() == Path("weights-1").read_text()
    assert read_header(Path("a.safetensors"), "segmenter")["notes"]["steps"] == 4

"""`orgatk` for torchrun, in which rank 1 meets no objects, then only one, and so on in turn.

Each rank leaves a checksum of its weights.
"""

import os
import sys
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from orgatk import launch
from orgatk.cli.app import invoke
from orgatk.training.supervised import SupervisedObjective

OBJECTS_SHOWN = cycle([0, 1])
padded, after_step = SupervisedObjective.padded, SupervisedObjective.after_step


def sparse_batch(self, batch):
    kept = slice(next(OBJECTS_SHOWN) if launch.rank() else None)
    return padded(self, replace(batch, truths=batch.truths[kept], classes=batch.classes[kept]))


def leave_checksum(self, before, after):
    after_step(self, before, after)
    total = sum(weights.double().abs().sum().item() for weights in self.learner.parameters())
    Path(f"weights-{launch.rank()}").write_text(repr(total))


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    SupervisedObjective.padded, SupervisedObjective.after_step = sparse_batch, leave_checksum
    sys.exit(invoke(sys.argv[1:]))

"""The wells of a simulated experiment, and the drug in each."""

import math
import string
from typing import NamedTuple

from orgatk.errors import OrgatkError

DOSE_STEPS = 0, 0.03, 0.1, 0.3, 1, 3, 10, 30
"""A row of the plate, in units of the power of ten that is nearest to the EC50."""
HILL = 1.5
ROWS = string.ascii_uppercase[:16]


class Treatment(NamedTuple):
    well: str
    dose: float = 0
    vigour: float = 1
    """The share of the usual gain in area that the dose leaves."""


def treatments(count: int, ec50: float | None) -> list[Treatment]:
    """With an EC50, each row is a replicate: a control, and then rising doses."""
    columns = len(DOSE_STEPS) if ec50 else 12 if count <= 96 else 24
    least, most = columns if ec50 else 1, columns * len(ROWS)
    if not least <= count <= most:
        raise OrgatkError(f"Such a plate has {least} to {most} wells. Give --count in that range.")
    wells = [f"{ROWS[index // columns]}{index % columns + 1:02d}" for index in range(count)]
    if not ec50:
        return [Treatment(well) for well in wells]
    unit = 10.0 ** round(math.log10(ec50))
    doses = (unit * DOSE_STEPS[index % columns] for index in range(count))
    return [
        Treatment(well, dose, 1 / (1 + (dose / ec50) ** HILL))
        for well, dose in zip(wells, doses, strict=True)
    ]

"""What a response can be made of. The command line imports this, so it imports nothing heavy."""

from typing import Literal

Organoids = Literal["auto", "all", "followed"]
Quantity = Literal["area", "count"]
Readout = Literal["auc", "fold", "final"]

"""The options that give a time-lapse real units."""

from typing import Annotated

import typer

TimesOpt = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="When each time point was taken, as in 0,24,72h."),
]
IntervalOpt = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="The time from one time point to the next, as in 10min."),
]

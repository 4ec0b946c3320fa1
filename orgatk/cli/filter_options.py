"""The options that choose which objects count. Each is a field of `analysis.filters.Filters`."""

from typing import Annotated

import typer

from orgatk.cli.options import length_option

MinAreaOpt = Annotated[
    float | None,
    length_option("AREA", "Leave out smaller objects. In µm² with a pixel size, or else in px²."),
]
MaxAreaOpt = Annotated[
    float | None, length_option("AREA", "Leave out larger objects. In the unit of --min-area.")
]
MinFocusOpt = Annotated[
    float | None,
    length_option("FOCUS", "Leave out objects that have less in the focus column of `measure`."),
]
ExcludeBorderOpt = Annotated[
    bool, typer.Option("--exclude-border", help="Leave out objects that touch the border.")
]
LargestOpt = Annotated[
    bool, typer.Option("--largest", help="Keep only each image's largest object, as for spheroids.")
]

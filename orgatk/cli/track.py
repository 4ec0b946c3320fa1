from pathlib import Path
from typing import Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import end_batch, piped_or_beside
from orgatk.cli.time_options import IntervalOpt, TimesOpt
from orgatk.data.tracks import MAX_GAP


def track(
    found: Annotated[
        Path,
        opt.path_argument("FOUND", "A time-lapse's outlines, or - for standard input."),
    ],
    output: opt.OutputOpt = None,
    pattern: opt.PatternOpt = None,
    times: TimesOpt = None,
    interval: IntervalOpt = None,
    min_score: opt.MinScoreOpt = None,
    max_gap: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="The most frames in a row that a track may miss."),
    ] = MAX_GAP,
    max_shift: Annotated[
        float | None,
        opt.length_option(
            "PX", "The farthest the plate moves between frames. Without it: a third of the field."
        ),
    ] = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Give each organoid one id through time.

    Time is the image files' own axis, or the group named time in --pattern. The plate may shift
    and turn a little between frames. Tracks bridge missed frames, and are marked where they merge,
    split, leave the field or end. A low-scoring find that continues a sure track is kept, and is
    marked as mended.
    """
    from orgatk.pipeline import tracking

    tracked = tracking.track(
        found,
        output=output or piped_or_beside(found, "tracks.json"),
        pattern=pattern,
        times=times,
        interval=interval,
        min_score=min_score,
        max_gap=max_gap,
        max_shift=max_shift,
        force=force,
        images=images,
    )
    end_batch(tracked.unreadable, skip_bad)

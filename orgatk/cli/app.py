"""The `orgatk` command.

Command modules import the library inside their functions, so that `--help` starts at once.
"""

import gc
import logging
import os
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from orgatk import __version__, launch
from orgatk.cli import (
    augment,
    contours,
    convert,
    download,
    evaluate,
    fid,
    info,
    measure,
    merge,
    pick,
    predict,
    pseudo,
    report,
    response,
    run,
    simulate,
    split,
    synth,
    track,
    train_gan,
    train_student,
    train_teacher,
    unmix,
)
from orgatk.errors import OrgatkError, StoppedError

log = logging.getLogger("orgatk")
OUT_OF_MEMORY = re.compile("DefaultCPUAllocator|Insufficient memory|bad_alloc")
"""torch and OpenCV raise errors of their own, which say so only in their text."""
SIGNALLED = 128
"""A shell adds this to a signal's number, for the exit status."""

app = typer.Typer(
    name="orgatk",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(info.info)
app.command()(pick.pick)
app.command()(run.run)
app.command()(predict.predict)
app.command()(track.track)
app.command()(measure.measure)
app.command()(response.response)
app.command()(report.report)
app.command("eval")(evaluate.evaluate)
app.command()(convert.convert)
app.command()(split.split)
app.command()(merge.merge)
app.command()(train_teacher.train_teacher)
app.command()(pseudo.pseudo)
app.command()(unmix.unmix)
app.command()(contours.contours)
app.command()(train_gan.train_gan)
app.command()(augment.augment)
app.command()(synth.synth)
app.command()(fid.fid)
app.command()(train_student.train_student)
app.command()(simulate.simulate)
app.command()(download.download)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"orgatk {__version__}")
        raise typer.Exit


@app.callback()
def orgatk(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Outline every organoid in brightfield images, overlaps included, with few labels or none."""


class StandardErrorHandler(logging.Handler):
    """Looks the stream up for each line, since a progress bar swaps it to stay below them."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(level + record.getMessage(), file=sys.stderr, flush=True)


def _silence_image_readers() -> None:
    """They report flaws that they have worked round. One that they cannot is an error of ours."""
    for reader in "PIL", "czifile", "imagecodecs", "liffile", "nd2", "tifffile", "zarr":
        logging.getLogger(reader).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module=rf"{reader}\b")


def invoke(argv: Sequence[str]) -> int:
    """Run one command in this process, and return its exit status."""
    if not log.handlers:
        log.addHandler(StandardErrorHandler())
        log.setLevel(logging.ERROR if launch.rank() else logging.INFO)
        log.propagate = False
        _silence_image_readers()
    token = launch.command_line.set(shlex.join(["orgatk", *argv]))
    try:
        typer.main.get_command(app).main(list(argv), "orgatk")
    except SystemExit as stop:
        return int(stop.code or 0)
    except StoppedError as error:
        log.info("%s Run the same command to carry on.", error)
        return SIGNALLED + error.signal
    except OrgatkError as error:
        log.error("%s", error)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}." if error.filename else error)
    except Exception as error:
        if not (isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error))):
            raise
        log.error("Out of memory. Work on fewer or smaller images at once.")
    finally:
        launch.command_line.reset(token)
    return 1


def main() -> None:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # A cluster pre-empts with SIGTERM, which must unwind so that what is done gets saved.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(SIGNALLED + number))
    status = invoke(sys.argv[1:])
    gc.freeze()  # Or Python would search all of torch for garbage on its way out.
    sys.exit(status)

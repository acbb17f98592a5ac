"""The command line: parse, call, print."""

import atexit
import errno
import gc
import io
import logging
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from stormscale.cli.options import Command
from stormscale.cluster.memory import use_one_heap
from stormscale.errors import BusyError, DamagedError, InputError, plain_s3_errors, without_secrets

# Each command is the function of its name in the module given here.
COMMANDS = {
    "demo": "run",
    "init": "study",
    "check": "study",
    "run": "run",
    "releases": "releases",
    "rollback": "releases",
    "prune": "releases",
    "ingest": "ingest",
    "extract": "ingest",
    "track": "track",
    "predict": "predict",
    "hazard": "hazard",
    "benchmark": "benchmark",
    "forecast": "forecast",
}

SUMMARY = "Typhoon wind: WRF to Zarr, grid-wide surrogates, and short-term forecasts."

NOT_WORTH_A_RETRY = (
    InputError,
    DamagedError,
    PermissionError,
    NotADirectoryError,
    IsADirectoryError,
    FileExistsError,
)
FULL_DISK = ". Free space where the output goes, and in the temporary folder (TMPDIR chooses another)."


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell("notice: " * (record.levelno >= logging.WARNING) + record.getMessage())


def _tell(message: str) -> None:
    print(without_secrets(message), file=sys.stderr)


def _show_version(wanted: bool) -> None:
    if wanted:
        print("stormscale", import_module("importlib.metadata").version("stormscale"))
        raise typer.Exit


def _stormscale(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """The options that come before a command."""


def application() -> typer.Typer:
    app = typer.Typer(help=SUMMARY, add_completion=False, no_args_is_help=True, rich_markup_mode=None)
    app.callback()(_stormscale)
    for name, module in COMMANDS.items():
        app.command(name, cls=Command)(getattr(import_module(f"stormscale.cli.{module}"), name))
    return app


def main() -> None:
    """Exit with 2 for bad input, and with 1 for trouble that may pass. Only a bug shows a traceback."""
    # Imports make many objects and no garbage. Looking for it, also at exit, is much of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    use_one_heap()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A log file's encoding may lack the letters of a name.
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("stormscale")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with plain_s3_errors():
            typer.main.get_command(application())(prog_name="stormscale")
    except NOT_WORTH_A_RETRY as error:
        _tell(f"error: {error}")
        sys.exit(2)
    except (OSError, BusyError, MemoryError) as error:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        _tell(f"error: {str(error) or 'out of memory'}{FULL_DISK * is_full}")
        sys.exit(1)

"""The command line: parse, call, print."""

import logging
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from stormscale.errors import InputError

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
    "predict": "predict",
    "benchmark": "benchmark",
    "forecast": "forecast",
}


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("notice: " * (record.levelno >= logging.WARNING) + record.getMessage(), file=sys.stderr)


def application() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
    app.callback(help="Typhoon wind: WRF to Zarr, grid-wide surrogates, and short-term forecasts.")(
        lambda: None
    )
    for name, module in COMMANDS.items():
        if find_spec(f"stormscale.cli.{module}"):
            app.command(name)(getattr(import_module(f"stormscale.cli.{module}"), name))
    return app


def main() -> None:
    log = logging.getLogger("stormscale")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    try:
        typer.main.get_command(application())(prog_name="stormscale")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

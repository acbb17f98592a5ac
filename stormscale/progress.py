"""Progress of long work, on stderr."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each of `total` steps ends: a bar on a terminal, else log lines."""
    started = time.monotonic()
    show = _bar if sys.stderr.isatty() and log.isEnabledFor(logging.INFO) else _lines
    with show(label, total) as advance:
        yield advance
    log.info("%s: %d done in %.1f s", label, total, time.monotonic() - started)


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


@contextmanager
def _lines(label: str, total: int) -> Iterator[Callable[[], None]]:
    done, last_line = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, last_line
        done += 1
        if done < total and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            log.info("%s: %d of %d", label, done, total)
            last_line = time.monotonic()

    yield advance

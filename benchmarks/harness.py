"""What the benchmarks share: the test data, clocks, and tables in Markdown."""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path

# A child's own peak memory is known only to a small parent: a fork starts at the size of its parent.
WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def options(description):
    parser = argparse.ArgumentParser(description=description)
    beside = Path(__file__).resolve().parents[2] / "shared/data"
    parser.add_argument(
        "--data", type=lambda name: Path(name).resolve(), default=beside, help="the test data"
    )
    return parser


def timed(function, *arguments, **keywords):
    """The seconds that a call takes, and its value."""
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        value = function(*arguments, **keywords)
    return time.perf_counter() - started, value


def measure(*arguments, repeats=1):
    """The shortest seconds that Python takes with these arguments, and its peak memory in MB.

    `{attempt}` in an argument is made different each time.
    """
    runs = []
    for _ in range(repeats):
        words = [str(argument).replace("{attempt}", str(time.time_ns())) for argument in arguments]
        done = subprocess.run(
            [sys.executable, "-c", WATCH, sys.executable, *words], capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        runs.append(tuple(map(float, done.stdout.split())))
    seconds, kilobytes = min(runs)
    return seconds, kilobytes / 1000


def command(*arguments, repeats=1):
    """`measure` of a whole stormscale command."""
    return measure("-m", "stormscale", *arguments, repeats=repeats)


def print_row(*cells):
    print(
        f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in cells)} |",
        flush=True,
    )


def print_table(header, rows=()):
    print()
    print_row(*header)
    print_row(*["---"] * len(header))
    for row in rows:
        print_row(*row)

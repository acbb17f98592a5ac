"""Ray's agents outlive a killed driver by a minute. This process ends them as soon as the driver is gone."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def reaping(node: str) -> Iterator[None]:
    """If this process dies inside the block, end the agents of the Ray node that it started."""
    helpers = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if f"--node_id={node}" in child.cmdline():
                helpers += [str(helper.pid) for helper in child.children()]
    command = [sys.executable, "-P", __file__, *helpers]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as reaper:
        try:
            yield
        finally:
            reaper.kill()


def _reap(pids: set[int]) -> None:
    processes = [process for process in psutil.process_iter() if process.pid in pids]
    sys.stdin.read()  # The pipe closes when the driver dies.
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    _reap(set(map(int, sys.argv[1:])))

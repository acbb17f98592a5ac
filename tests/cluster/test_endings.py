"""However a command that uses Ray ends, it ends soon, says why, and leaves no process."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

COMMAND = """
import pathlib, sys, time, typer
from stormscale.cli import main
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.failures import raise_if_failed
from stormscale.cluster.tasks import Task

folder = pathlib.Path(sys.argv.pop())
app = typer.Typer()
main.application = lambda: app

def work(*_):
    (folder / "working").touch()
    time.sleep(600)

@app.command()
def run():
    with Cluster() as cluster:
        try:
            cluster.map("work", [Task("work", work)] * 3)
        except MemoryError:
            from ray import tune

            print("The tasks ended.", file=sys.stderr)
            place = tune.RunConfig(storage_path=str(folder), verbose=0)
            raise_if_failed(tune.Tuner(work, run_config=place).fit())

main.main()
"""


@contextmanager
def started(folder, **environment):
    """The command, and a list for the processes that must not outlive the test."""
    with (folder / "messages").open("w") as messages:
        command = [sys.executable, "-c", COMMAND, str(folder)]
        run = subprocess.Popen(command, env=os.environ | environment, stderr=messages, start_new_session=True)
    family = [psutil.Process(run.pid)]
    try:
        yield run, family
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        run.wait()


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


@pytest.mark.parametrize(
    ("send", "ending", "code"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGTERM, 130), (os.kill, signal.SIGKILL, -9)],
    ids=["ctrl-c", "sigterm", "sigkill"],
)
def test_a_signal_leaves_no_process_and_no_traceback(tmp_path, send, ending, code):
    with started(tmp_path) as (run, family):
        wait_for(lambda: (tmp_path / "working").exists() or run.poll() is not None)
        family += family[0].children(recursive=True)
        send(run.pid, ending)
        assert run.wait(60) == code
        assert wait_for(lambda: not any(map(is_running, family)), seconds=50)
    assert len(family) > 3
    assert [line.partition(";")[0] for line in (tmp_path / "messages").read_text().splitlines()] == [
        "Ray has started"
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="Ray watches memory only on Linux")
def test_tasks_and_trials_that_are_killed_for_memory_end_with_the_cause_and_a_way_out(tmp_path):
    with started(tmp_path, RAY_memory_usage_threshold="0.001") as (run, _):
        assert run.wait(120) == 1
    *_, tasks, trials = (tmp_path / "messages").read_text().splitlines()
    assert tasks == "The tasks ended."
    assert trials.startswith("error: The work ran out of memory")
    assert "lower --workers" in trials

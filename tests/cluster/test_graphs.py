import subprocess
import sys

import pytest

from stormscale import InputError
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.tasks import Task
from stormscale.storage import to_url

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

# A fresh interpreter, as this one may have imported what rules out a fork.
PRELUDE = """
import os, signal, sys, time, types
import dask.system
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.tasks import Task
from stormscale.storage import to_url
dask.system.CPU_COUNT = 2
def compute(function, *arguments):
    return Cluster().compute("work", [Task("task", function, arguments)] * 4, processes=True)
"""


def run(script):
    """Returns only when the workers too have closed their output."""
    return subprocess.run(
        [sys.executable, "-c", PRELUDE + script], capture_output=True, text=True, timeout=30
    )


def test_threads_keep_the_order_and_raise_an_error_as_itself():
    assert Cluster().compute("work", [Task("power", pow, (2, n)) for n in range(5)]) == [1, 2, 4, 8, 16]
    with pytest.raises(InputError, match=r"supported\.$"):
        Cluster().compute("work", [Task("bad", to_url, ("ftp://x",))])


def test_processes_are_forked_only_while_that_is_safe():
    here = "print(os.getpid() in compute(os.getpid))\n"
    assert run(f"{here}sys.modules['torch'] = types.ModuleType('torch')\n{here}").stdout == "False\nTrue\n"


def test_a_workers_error_arrives_as_itself():
    assert (
        run("compute(to_url, 'ftp://x')")
        .stderr.splitlines()[-1]
        .startswith("stormscale.errors.InputError: ftp")
    )


def test_a_killed_worker_is_reported_and_not_waited_for():
    assert "A worker was killed" in run("compute(os._exit, 9)").stderr


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_its_driver(name):
    script = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
def work(driver):
    os.kill(driver, signal.{name})
    time.sleep(60)
compute(work, os.getpid())
"""
    assert run(script).returncode < 0

"""Searches on a real, embedded Ray."""

import json
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.nodes import kill_tree

SCRIPT = """
import json, sys, time
from pathlib import Path
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.experiments import Experiment
from stormscale.cluster.tasks import Task
from stormscale.settings.surrogate import SearchSpace

def trial(config, checkpoint, folder):
    for step in range(int(checkpoint or 0) + 1, 10):
        while step == 6 and config.get("stall") and not Path(folder, "go").exists():
            time.sleep(0.1)
        with Path(folder, f"steps-{'stall' in config}").open("a") as file:
            file.write(f"{step} ")
        yield {"step": step, "validation_rmse": config["rate"] + 1 / step}, str(step).encode()

folder, *names = sys.argv[1:]
spaces = {
    "resumed": SearchSpace(grid={"rate": [0.5], "stall": [True]}),
    "halving": SearchSpace(ranges={"rate": (0.2, 9)}, first={"rate": 0.1}, samples=5, halving=(1, 9)),
}
with Cluster(workers=1) as cluster:
    rows = {n: cluster.tune(Experiment(Task(n, trial, (folder,)), spaces[n], f"{folder}/{n}")) for n in names}
Path(folder, "rows.json").write_text(json.dumps(rows))
"""


@pytest.fixture(scope="module")
def searches(tmp_path_factory):
    """One search that was killed half way and run again, and one with a scheduler."""
    folder = tmp_path_factory.mktemp("tune")
    command = [sys.executable, "-c", SCRIPT, folder, "resumed"]
    first, deadline = (
        subprocess.Popen(["env", "TUNE_GLOBAL_CHECKPOINT_S=0.5", *command]),
        time.monotonic() + 120,
    )
    while not any(
        "checkpoint_000004" in state.read_text() for state in folder.glob("resumed/experiment_state*")
    ):
        assert time.monotonic() < deadline
        assert first.poll() is None
        time.sleep(0.2)
    psutil.Process(first.pid).suspend()
    kill_tree(first)
    (folder / "go").touch()
    subprocess.run([*command, "halving"], check=True, timeout=200)
    return SimpleNamespace(folder=folder, **json.loads((folder / "rows.json").read_text()))


def test_a_killed_search_goes_on_from_its_checkpoint(searches):
    assert (searches.folder / "steps-True").read_text().split() == list("123456789")
    assert searches.resumed == [{"rate": 0.5, "stall": True, "step": 9, "validation_rmse": 0.5 + 1 / 9}]


def test_the_scheduler_stops_weak_trials_and_lets_the_best_finish(searches):
    assert sorted((row["rate"], row["step"]) for row in searches.halving)[0] == (0.1, 9)
    assert len(searches.halving) == 5
    assert sum(row["step"] < 9 for row in searches.halving) >= 2


def test_tensorboard_reads_the_learning_curves(searches):
    curves = (EventAccumulator(str(path)).Reload() for path in searches.folder.glob("halving/*/events.*"))
    longest = max(
        ([event.value for event in one.Scalars("ray/tune/validation_rmse")] for one in curves), key=len
    )
    assert longest == pytest.approx([0.1 + 1 / step for step in range(1, 10)])

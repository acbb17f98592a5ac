import ipaddress
import logging
import os
import signal
import time
from pathlib import Path

import psutil
import pytest
import ray
from botocore.exceptions import EndpointConnectionError
from ray import tune

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.failures import RETRIES, raise_if_failed
from stormscale.cluster.resources import resources_for
from stormscale.cluster.tasks import Task, report
from stormscale.errors import InputError
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages import job
from stormscale.stages.features import stage as features
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as inputs
from stormscale.workspace.ownership import tune_files
from stormscale.workspace.results import Results
from tests.studies import STORMS, Study

# Each Python process that Ray starts loads this: it notes every address, and stays away from any outside.
WATCH = """
import sys

def watch(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple) or event == "socket.getaddrinfo":
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        with open({log!r}, "a") as log:
            print(host, file=log)
        if host not in {local!r}:
            raise OSError("not in this test")

sys.addaudithook(watch)
open({log!r}, "a").close()
"""
LOCAL = {"127.0.0.1", "::1", "localhost"}


@pytest.fixture(scope="module")
def contacts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watch")
    (folder / "sitecustomize.py").write_text(WATCH.format(log=str(folder / "contacts"), local=LOCAL))
    return folder / "contacts"


@pytest.fixture(scope="module")
def cluster(contacts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(contacts.parent), prepend=os.pathsep)
        with Cluster(dashboard=True) as cluster:  # Its process is the one that would call out.
            cluster.map("start", [Task("start", int)])
            yield cluster


def test_no_tasks_start_no_ray():
    with Cluster() as cluster:
        assert (cluster.map("none", []), cluster.started) == ([], False)


def test_a_killed_worker_loses_no_task_and_values_keep_their_order(cluster, tmp_path):
    def square(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        report(1, 0.5)
        return number**2

    tasks = [Task(f"square {number}", square, (number,), gpu=0.5) for number in range(4)]
    assert cluster.map("squares", tasks) == [0, 1, 4, 9]
    assert (tmp_path / "died").exists()


def test_a_workers_warning_reaches_the_driver(cluster, caplog):
    cluster.map("warn", [Task("warn", lambda: logging.getLogger("stormscale.stages").warning("Left out."))])
    assert caplog.messages.count("Left out.") == 1


def test_storms_that_are_spread_over_the_workers_give_what_threads_give(cluster, tmp_path, monkeypatch):
    pipeline = load_pipeline(Study(tmp_path, STORMS[:2]).pipeline)
    monkeypatch.setattr(job, "FEW_GRAPHS", 2)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    sent, send = [], cluster.map
    monkeypatch.setattr(cluster, "map", lambda label, tasks: sent.append(label) or send(label, tasks))

    def digests(cluster, name):
        work = job.Job(pipeline, Results(f"{tmp_path}/{name}"), cluster)
        storms = inputs.run(work)
        made = features.run(work, storms, ingest.run(work, storms))
        return [result.digests for result in (made.tables, *made.storms.values())]

    assert digests(cluster, "spread") == digests(threads := Cluster(), "threads")
    assert (sent, threads.started) == (["Converting storms", "Following the runs' storms", "features"], False)


def test_bad_input_on_a_worker_reads_as_it_would_on_the_driver(cluster):
    def refuse():
        raise InputError("a.csv: no rows.")

    with pytest.raises(InputError, match=r"^a\.csv: no rows\.$"):
        cluster.map("refusal", [Task("refuse", refuse)])


def test_a_task_whose_worker_always_dies_ends_with_a_way_out(cluster, monkeypatch):
    monkeypatch.setitem(RETRIES, "max_retries", 0)
    with pytest.raises(ChildProcessError, match="Lower --workers"):
        cluster.map("deaths", [Task("die", os._exit, (1,))])


def test_a_task_runs_again_when_s3_was_out_of_reach(cluster, tmp_path):
    def fetch():
        if not (tmp_path / "tried").exists():
            (tmp_path / "tried").touch()
            raise EndpointConnectionError(endpoint_url="http://127.0.0.1")
        return "wind"

    assert cluster.map("fetch", [Task("fetch", fetch)]) == ["wind"]


def test_memory_is_declared_but_never_more_than_the_machine_has(cluster):
    def given():
        return ray.get_runtime_context().get_assigned_resources()["memory"]

    tasks = [Task("small", given, memory=10**6), Task("huge", given, memory=10**15)]
    small, huge = cluster.map("memory", tasks)
    assert small == 10**6 < huge < psutil.virtual_memory().total


def test_no_more_tasks_run_at_once_than_there_are_workers(cluster, tmp_path):
    def alone():
        (tmp_path / "turn").touch(exist_ok=False)
        time.sleep(0.2)
        (tmp_path / "turn").unlink()
        return True

    with Cluster(workers=1) as capped:
        assert capped.map("turns", [Task("turn", alone)] * 4) == [True] * 4


def test_workers_serve_one_step_after_another(cluster):
    steps = [cluster.map("step", [Task("pid", os.getpid)] * 8) for _ in range(3)]
    assert len({pid for step in steps for pid in step}) <= ray.cluster_resources()["CPU"]


def test_a_search_leaves_tensorboard_events_and_only_files_that_pruning_knows(cluster, tmp_path):
    def trial(config):
        tune.report({"error": config["rate"]})
        raise InputError("a.csv: no rows.")

    needs = resources_for([Task("trial", int, memory=10**15)])[0]
    place = tune.RunConfig(name="search", storage_path=str(tmp_path), verbose=0)
    results = tune.Tuner(tune.with_resources(trial, needs), param_space={"rate": 1}, run_config=place).fit()
    with pytest.raises(InputError, match=r"^a\.csv: no rows\.$"):
        raise_if_failed(results)
    files = storage.list_tree(f"{tmp_path}/search")
    assert any("events.out.tfevents" in url for url in files)
    assert tune_files(f"{tmp_path}/search", files) == list(files)


def test_workers_find_the_users_own_home(cluster):
    assert cluster.map("home", [Task("home", Path.home)]) == [Path.home()]


def test_a_local_run_listens_on_loopback_only_and_contacts_nothing_outside(cluster, contacts):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    ours = {process.pid for process in processes}
    listening = [
        socket.laddr.ip
        for socket in psutil.net_connections()
        if socket.status == "LISTEN" and socket.pid in ours
    ]
    assert listening
    assert [ip for ip in listening if not ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback] == []
    assert set(contacts.read_text().split()) <= LOCAL

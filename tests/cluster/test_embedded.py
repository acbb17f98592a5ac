import ipaddress
import os
import signal
from pathlib import Path

import psutil
import pytest

from stormscale.cluster.cluster import Cluster
from stormscale.cluster.tasks import Task, report
from stormscale.errors import InputError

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
        with Cluster() as cluster:
            cluster.map("start", [Task("start", int)])
            yield cluster


def test_no_tasks_start_no_ray():
    with Cluster() as cluster:
        assert (cluster.map("none", []), cluster.tune("none", []), cluster.started) == ([], [], False)


@pytest.mark.parametrize("engine", ["map", "tune"])
def test_a_killed_worker_loses_no_task_and_values_keep_their_order(cluster, tmp_path, engine):
    def square(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        report(1, 0.5)
        return number**2

    tasks = [Task(f"square {number}", square, (number,), gpu=0.5) for number in range(4)]
    assert getattr(cluster, engine)("squares", tasks) == [0, 1, 4, 9]
    assert (tmp_path / "died").exists()


def test_bad_input_on_a_worker_reads_as_it_would_on_the_driver(cluster):
    def refuse():
        raise InputError("a.csv: no rows.")

    with pytest.raises(InputError, match=r"^a\.csv: no rows\.$"):
        cluster.map("refusal", [Task("refuse", refuse)])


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

import os
import shutil
from types import SimpleNamespace

import pytest

from stormscale.cluster import resources
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.internals import environment
from stormscale.cluster.tasks import Task, device
from stormscale.errors import InputError
from tests.nodes import free_port


def test_a_dashboards_address_is_refused_with_the_way_out():
    with pytest.raises(InputError, match="ray job submit"):
        Cluster("http://127.0.0.1:8265").map("one", [Task("one", int)])


def test_a_cluster_that_does_not_answer_is_reported_at_once():
    with pytest.raises(ConnectionError, match="No Ray cluster answers"):
        Cluster(f"127.0.0.1:{free_port()}").map("one", [Task("one", int)])


@pytest.mark.parametrize(("scalable", "expected"), [(None, False), ({"CPU": 64}, False), ({"GPU": 4}, True)])
def test_a_gpu_that_the_autoscaler_could_add_counts(monkeypatch, scalable, expected):
    monkeypatch.setattr("ray.cluster_resources", lambda: {"CPU": 2})
    monkeypatch.setattr("ray._private.state.state.get_max_resources_from_cluster_config", lambda: scalable)
    assert resources.has_gpus() is expected


def test_the_processor_can_be_forced(monkeypatch):
    monkeypatch.setattr("ray.cluster_resources", lambda: {"CPU": 2, "GPU": 1})
    monkeypatch.setattr("stormscale.cluster.tasks.gpu_problem", lambda: None)
    assert device() == "cuda"
    monkeypatch.setenv("STORMSCALE_DEVICE", "cpu")
    assert (device(), resources.has_gpus()) == ("cpu", False)
    monkeypatch.setenv("STORMSCALE_DEVICE", "cpus")
    with pytest.raises(InputError, match="Set it to cpu or auto"):
        device()


def test_a_full_temporary_folder_is_named_before_ray_starts(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(OSError, match=f"{tmp_path} is full.*TMPDIR"):
        Cluster().connect()


def test_the_users_variables_are_put_back(monkeypatch):
    monkeypatch.setenv("THEIRS", "1")
    with environment(THEIRS="2", OURS="3"):
        assert (os.environ["THEIRS"], os.environ["OURS"]) == ("2", "3")
    assert (os.environ["THEIRS"], os.environ.get("OURS")) == ("1", None)

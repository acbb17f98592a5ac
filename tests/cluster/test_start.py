import pytest

from stormscale.cluster import session
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.tasks import Task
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
    assert session.has_gpus() is expected

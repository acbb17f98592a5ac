import threading

import dask
import dask.array as da
import pytest
import xarray as xr
from distributed import Client, get_task_stream

from stormscale import InputError
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.graphs import open_scheduler
from stormscale.storage import to_url


def compute(cluster, *collections):
    with cluster, open_scheduler(cluster) as scheduler:
        return scheduler.compute(*collections)


def check_answers(cluster):
    numbers = xr.DataArray(da.arange(100, chunks=10))
    total, power = compute(cluster, numbers.sum(), dask.delayed(pow)(2, 5))
    assert (total.item(), power) == (4950, 32)
    with pytest.raises(InputError, match=r"^ftp://x: .* supported\.$"):
        compute(cluster, dask.delayed(to_url)("ftp://x"))


def test_threads_give_values_in_order_and_an_error_as_itself():
    check_answers(Cluster())


def test_workers_caps_the_threads():
    tasks = [dask.delayed(threading.get_ident)() for _ in range(50)]
    assert len(set(compute(Cluster(workers=1), *tasks))) == 1


@pytest.mark.parametrize("active", [True, False])
def test_a_dask_cluster_gets_the_tasks_as_the_active_client_or_by_address(active):
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with Client(set_as_default=active, **options) as client, get_task_stream(client) as stream:
        check_answers(Cluster(dask=None if active else client.scheduler.address))
    assert len(stream.data) > 10

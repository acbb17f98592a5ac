"""Where Dask's graphs run: on this machine's cores, on a `distributed` cluster, or on Ray."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
from dask.base import get_scheduler
from dask.local import get_async
from dask.system import CPU_COUNT
from dask.threaded import pack_exception

from stormscale.cluster.cluster import Cluster
from stormscale.errors import InputError

Advance = Callable[[], None]

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Scheduler:
    """Several threads may use one at once. Unless it `is_local`, its workers may not see the driver's files.

    `get(graph, keys, advance)` is one of Dask's schedulers.
    """

    get: Callable[..., Any]
    is_local: bool

    def compute(self, *collections: Any, advance: Advance = lambda: None, optimize: bool = True) -> list[Any]:
        """The collections' values. A task's exception is raised as itself."""
        get = partial(self.get, advance=advance)
        return list(dask.compute(*collections, scheduler=get, optimize_graph=optimize, traverse=False))


@contextmanager
def open_scheduler(cluster: Cluster) -> Iterator[Scheduler]:
    """The first of: the Dask address, the Ray address, the active client or scheduler, and threads."""
    if cluster.dask:
        with _client(cluster.dask) as client:
            yield Scheduler(partial(_on_their_own, client.get), is_local=False)
    elif cluster.address:
        cluster.connect()
        yield Scheduler(_on_ray, is_local=False)
    elif active := get_scheduler():
        yield Scheduler(partial(_on_their_own, active), is_local=False)
    else:
        workers = cluster.workers or CPU_COUNT
        pool = ThreadPoolExecutor(workers)
        try:
            yield Scheduler(partial(_on_threads, pool, workers), is_local=True)
        finally:
            pool.shutdown(cancel_futures=True)


def _client(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, set_as_default=False, timeout=CONNECT_SECONDS)
    except ValueError as error:
        raise InputError(
            f"--dask {address}: {error}. Give the scheduler's address, as tcp://HOST:PORT."
        ) from None
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {address}.") from None


def _on_their_own(get: Callable[..., Any], graph: Any, keys: list[Any], advance: Advance) -> Any:
    """The user's scheduler shows progress in its own way."""
    return get(graph, keys)


# For a graph within a task, which has one core.
ONE_THREAD = Scheduler(partial(_on_their_own, dask.get), is_local=True)


def _on_threads(pool: ThreadPoolExecutor, workers: int, graph: Any, keys: list[Any], advance: Advance) -> Any:
    """After an error this waits for the other tasks, so that none writes to a folder being removed."""
    running: set[Future[Any]] = set()
    wanted = set(keys)

    def submit(*call: Any) -> Future[Any]:
        running.add(future := pool.submit(*call))
        future.add_done_callback(running.discard)
        return future

    callbacks = [(None, None, None, lambda key, *_: advance() if key in wanted else None, None)]
    try:
        return get_async(submit, workers, graph, keys, callbacks=callbacks, pack_exception=pack_exception)
    finally:
        wait([future for future in running.copy() if not future.cancel()])


def _on_ray(graph: Any, keys: list[Any], advance: Advance) -> Any:
    import ray
    from ray.util.dask import ray_dask_get

    from stormscale.cluster.failures import RETRIES, plain_failures

    values = ray_dask_get(graph, keys, ray_persist=True, ray_remote_args=RETRIES)
    pending = list({value for value in values if isinstance(value, ray.ObjectRef)})
    try:
        with plain_failures():
            while pending:
                (ready,), pending = ray.wait(pending)
                ray.get(ready)
                advance()
    finally:
        for reference in pending:
            ray.cancel(reference)
    return [ray.get(value) if isinstance(value, ray.ObjectRef) else value for value in values]

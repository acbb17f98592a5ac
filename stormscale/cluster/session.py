"""Sending tasks to a running Ray: as Ray tasks, or as a Dask graph."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ray

from stormscale.cluster.tasks import Receiver, Task
from stormscale.cluster.worker import execute

# A task runs again when its worker or node dies, or when storage stays out of reach past its own retries.
RETRIES: dict[str, Any] = {"max_retries": 4, "retry_exceptions": [ConnectionError, TimeoutError]}


def has_gpus() -> bool:
    """Whether the cluster has a GPU, or its autoscaler may add one."""
    scalable = ray._private.state.state.get_max_resources_from_cluster_config() or {}
    return bool(ray.cluster_resources().get("GPU") or scalable.get("GPU"))


def run_tasks[T](tasks: Sequence[Task[T]], advance: Callable[[], None], received: Receiver | None) -> list[T]:
    gpus = has_gpus()
    shares = [task.gpu * gpus for task in tasks]
    remotes = {share: ray.remote(num_cpus=1, num_gpus=share, **RETRIES)(execute) for share in set(shares)}
    pending = [
        remotes[share].options(name=task.name).remote(task) for task, share in zip(tasks, shares, strict=True)
    ]
    return _gather(pending, advance, received)


def run_graph[T](tasks: Sequence[Task[T]], advance: Callable[[], None]) -> list[T]:
    from ray.util.dask import ray_dask_get

    graph = {f"{task.name} [{index}]": (partial(execute, task),) for index, task in enumerate(tasks)}
    return _gather(list(ray_dask_get(graph, list(graph), ray_persist=True, ray_remote_args=RETRIES)), advance)


def _gather(
    references: list[Any], advance: Callable[[], None], received: Receiver | None = None
) -> list[Any]:
    places = {reference: index for index, reference in enumerate(references)}
    values, pending = {}, references
    try:
        while pending:
            (ready,), pending = ray.wait(pending)
            values[ready] = ray.get(ready).unwrap()
            if received:
                received(places[ready], values[ready])
            advance()
    finally:
        for reference in pending:
            ray.cancel(reference)
    return [values[reference] for reference in references]

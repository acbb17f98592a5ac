"""Sending tasks to a running Ray."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

import ray

from stormscale.cluster.failures import PASSING, RETRIES
from stormscale.cluster.resources import resources_for
from stormscale.cluster.tasks import Receiver, Task
from stormscale.cluster.worker import execute

CLEANING_SECONDS = 5

# Ray would end a worker after each task that used a GPU, and the next would import torch again.
_remote = {end: ray.remote(max_calls=int(end), max_retries=0)(execute) for end in (False, True)}


def run_tasks[T](
    tasks: Sequence[Task[T]],
    advance: Callable[[], None],
    *,
    received: Receiver | None,
    workers: int | None,
    may_grow: bool,
) -> list[T]:
    """Run at most `workers` tasks at once, and fewer each time that one is killed for memory.

    Tasks are retried here, because Ray would retry a task that is killed for memory without end.
    """
    needs = resources_for(tasks)
    most = workers or (len(tasks) if may_grow else _cores())
    waiting, failures = deque(range(len(tasks))), Counter[int]()
    running: dict[Any, int] = {}
    values: dict[int, T] = {}
    try:
        while waiting or running:
            while waiting and len(running) < most:
                index = waiting.popleft()
                running[_submit(tasks[index], needs[index])] = index
            (ready,), _ = ray.wait(list(running))
            index = running.pop(ready)
            try:
                outcome = ray.get(ready)
            except PASSING as error:
                is_crowded = isinstance(error, ray.exceptions.OutOfMemoryError) and bool(running)
                most = max(min(most, len(running), _cores()), 1) if is_crowded else most
                failures[index] += not is_crowded
                if failures[index] > RETRIES["max_retries"]:
                    raise
                waiting.appendleft(index)
                continue
            (received or values.__setitem__)(index, outcome.unwrap())
            advance()
    finally:
        for reference in running:
            ray.cancel(reference)
        if running:  # A task that is cancelled removes what it has half written, unless Ray ends first.
            ray.wait(list(running), num_returns=len(running), timeout=CLEANING_SECONDS)
    return [values[index] for index in sorted(values)]


def _cores() -> int:
    return max(int(ray.cluster_resources().get("CPU", 0)), 1)


def _submit(task: Task[Any], needs: dict[str, float]) -> Any:
    options = {"num_cpus": needs["cpu"], "num_gpus": needs["gpu"], "memory": needs["memory"]}
    return _remote[task.end_worker].options(name=task.name, **options).remote(task)

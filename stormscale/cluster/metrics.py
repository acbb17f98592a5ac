"""What a run tells Prometheus through Ray, which puts `ray_` before each name."""

import time
from collections.abc import Callable
from functools import cache

import ray
from ray.util.metrics import Gauge

GAUGES = {
    "stormscale_tasks": "Tasks in a step of the run.",
    "stormscale_tasks_done": "Tasks of the step that have ended.",
    "stormscale_tasks_per_second": "Tasks ended per second since the step began.",
    "stormscale_validation_rmse": "A training task's latest error on the validation storms, in m/s.",
}


@cache
def _gauge(name: str, node: str) -> Gauge:
    """A gauge dies with the connection that made it, so each embedded node has its own."""
    return Gauge(name, GAUGES[name], tag_keys=("step",))


def set_gauge(name: str, step: str, value: float) -> None:
    _gauge(name, ray.get_runtime_context().get_node_id()).set(value, {"step": step})


def counting(step: str, total: int, advance: Callable[[], None]) -> Callable[[], None]:
    """Wrap a progress callback so that it also publishes progress and throughput."""
    started, done = time.monotonic(), 0
    set_gauge("stormscale_tasks", step, total)
    set_gauge("stormscale_tasks_done", step, 0)

    def count() -> None:
        nonlocal done
        done += 1
        set_gauge("stormscale_tasks_done", step, done)
        set_gauge("stormscale_tasks_per_second", step, done / (time.monotonic() - started))
        advance()

    return count

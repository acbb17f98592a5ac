"""What tasks ask of Ray: never more than the cluster can give, or they would wait for ever."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

import ray

from stormscale.cluster.internals import autoscaler_limits
from stormscale.cluster.tasks import Task, gpu_problem, gpus_allowed

log = logging.getLogger(__name__)


def resources_for(tasks: Sequence[Task[Any]]) -> list[dict[str, float]]:
    """Each task's `cpu`, `gpu` and `memory`, in the form that `tune.with_resources` takes."""
    gpus = any(task.gpu for task in tasks) and has_gpus()
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    memory = int(min((node.get("memory", 0) for node in nodes), default=0))
    return [{"cpu": 1, "gpu": task.gpu * gpus, "memory": min(task.memory, memory)} for task in tasks]


def has_gpus() -> bool:
    """Whether the cluster has a GPU that torch can use, or its autoscaler may add one."""
    if not gpus_allowed():
        return False
    if ray.cluster_resources().get("GPU"):
        return _gpu_works(ray.get_runtime_context().get_node_id())
    return bool(autoscaler_limits().get("GPU"))


@cache
def _gpu_works(node: str) -> bool:
    """Asked once for each cluster, which the driver's node stands for."""
    if problem := ray.get(ray.remote(num_gpus=0.01)(lambda: gpu_problem()).remote()):
        log.warning(
            "torch cannot use the GPU (%s), so the processor does the work. Install a build of torch that "
            "fits the GPU and its driver, or set STORMSCALE_DEVICE=cpu to leave the GPU alone.",
            problem,
        )
    return not problem

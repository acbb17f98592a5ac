"""The worker's side of a task."""

from dataclasses import dataclass
from typing import Any

import ray

from stormscale.cluster import tasks
from stormscale.cluster.memory import return_free_memory
from stormscale.cluster.metrics import set_gauge
from stormscale.errors import DamagedError, InputError, plain_s3_errors


@dataclass(frozen=True)
class Outcome:
    """A task's value, or a failure that running it again would not mend."""

    value: Any = None
    error: Exception | None = None

    def unwrap(self) -> Any:
        if self.error:
            raise self.error
        return self.value


def execute(task: tasks.Task[Any]) -> Outcome:
    def report(step: int, validation_rmse: float) -> None:
        set_gauge("stormscale_validation_rmse", task.name, validation_rmse)

    tasks.placement.set(tasks.Placement(bool(ray.get_gpu_ids()), report))
    try:
        with plain_s3_errors():
            return Outcome(task())
    except (InputError, DamagedError) as error:
        return Outcome(error=error)
    finally:
        return_free_memory()

"""The worker's side of a task."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray

from stormscale.cluster import tasks
from stormscale.cluster.memory import return_free_memory
from stormscale.cluster.metrics import set_gauge
from stormscale.errors import DamagedError, InputError, keeping_notices, plain_s3_errors

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """A task's value, or a failure that running it again would not mend, and the warnings that it logged."""

    value: Any = None
    error: Exception | None = None
    notices: Sequence[str] = ()

    def unwrap(self) -> Any:
        for notice in self.notices:
            log.warning("%s", notice)
        if self.error:
            raise self.error
        return self.value


def execute(task: tasks.Task[Any]) -> Outcome:
    def report(step: int, validation_rmse: float) -> None:
        set_gauge("stormscale_validation_rmse", task.name, validation_rmse)

    tasks.placement.set(tasks.Placement(bool(ray.get_gpu_ids()), report))
    notices: list[str] = []
    try:
        with plain_s3_errors(), keeping_notices(notices):
            return Outcome(task(), notices=notices)
    except (InputError, DamagedError) as error:
        return Outcome(error=error, notices=notices)
    finally:
        return_free_memory()

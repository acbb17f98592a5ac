"""The only place that starts Ray or picks a Dask scheduler."""

import os
import sys
from collections.abc import Callable, Sequence, Sized
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from stormscale.cluster.experiments import Experiment
from stormscale.cluster.tasks import Receiver, Task
from stormscale.errors import InputError
from stormscale.progress import progress


class Cluster:
    """Runs tasks on the Ray cluster at `address`, or on this machine, where Ray starts on first use.

    Under `ray job submit` the address is the job's cluster. Each method returns the tasks' values in order,
    and raises a task's `InputError` as itself. At most `workers` tasks run at once.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        dask: str | None = None,
        workers: int | None = None,
        dashboard: bool = False,
    ) -> None:
        submitted = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
        self.address = address or ("auto" if submitted else None)
        self.is_callers = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        self.dashboard, self.started = dashboard, False
        if workers is not None and workers < 1:
            raise InputError(f"--workers {workers}: at least one worker is needed.")
        self.dask, self.workers, self.cleanup = dask, workers, ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self.cleanup.__exit__(*failure)

    def map[T](self, label: str, tasks: Sequence[Task[T]], *, received: Receiver | None = None) -> list[T]:
        """Run tasks as Ray tasks, on one core each. Values that are `received` are not kept or returned."""
        if not tasks:
            return []
        from stormscale.cluster.session import run_tasks

        send = partial(run_tasks, received=received, workers=self.workers, may_grow=bool(self.address))
        return self._send(label, tasks, send)

    def tune(self, experiment: Experiment) -> list[dict[str, Any]]:
        """Run a search on Ray Tune, and give each trial's config and last measures."""
        from stormscale.cluster.tuning import run_experiment

        return self._send(experiment.trial.name, experiment, partial(run_experiment, workers=self.workers))

    def has_own_cores(self) -> bool:
        """Whether each of several workers gets a core of this machine, and not one of the caller's Ray."""
        cores = os.process_cpu_count() or 1
        return not self.is_callers and 1 < (self.workers or cores) <= cores

    def connect(self) -> None:
        """Join the cluster or start Ray here, unless that is done. Ray's errors then leave `with` as ours."""
        from stormscale.cluster.start import running_ray

        if not self.started:
            self.cleanup.enter_context(running_ray(self.address, self.workers, dashboard=self.dashboard))
            self.started = True

    def _send[T](self, label: str, tasks: Sized, send: Callable[..., list[T]]) -> list[T]:
        from stormscale.cluster.failures import plain_failures
        from stormscale.cluster.metrics import counting

        self.connect()
        with plain_failures(), progress(label, len(tasks)) as advance:
            return send(tasks, counting(label, len(tasks), advance))

"""The only place that starts Ray or picks a Dask scheduler."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Self

from stormscale.cluster.graphs import compute_here
from stormscale.cluster.tasks import T, Task
from stormscale.progress import progress

if TYPE_CHECKING:
    from stormscale.cluster.session import Session


class Cluster:
    """Runs tasks on the Ray cluster at `address`, or on this machine, where Ray starts on first use.

    Each method returns the tasks' values in order. An `InputError` in a task is raised as itself.
    """

    def __init__(self, address: str | None = None, *, dashboard: bool = False) -> None:
        self.address, self.dashboard = address, dashboard
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def started(self) -> bool:
        return "_session" in vars(self)

    @cached_property
    def _session(self) -> "Session":
        from stormscale.cluster.session import connect

        return self._cleanup.enter_context(connect(self.address, dashboard=self.dashboard))

    def compute(self, label: str, tasks: Sequence[Task[T]], *, processes: bool = False) -> list[T]:
        """Run tasks as a Dask graph: through Ray on a cluster, else in threads or `processes`."""
        if not tasks:
            return []
        with progress(label, len(tasks)) as advance:
            if self.address:
                return self._session.compute(label, tasks, advance)
            return compute_here(tasks, advance, processes=processes)

    def map(self, label: str, tasks: Sequence[Task[T]]) -> list[T]:
        """Run tasks as Ray tasks, on one core each."""
        if not tasks:
            return []
        with progress(label, len(tasks)) as advance:
            return self._session.map(label, tasks, advance)

    def tune(self, label: str, tasks: Sequence[Task[T]]) -> list[T]:
        """Run tasks as the trials of one Ray Tune experiment, on one core each."""
        if not tasks:
            return []
        with progress(label, len(tasks)) as advance:
            return self._session.tune(label, tasks, advance)

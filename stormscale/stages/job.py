"""What every stage works with, and the one rule by which work is skipped."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import dask
from dask.base import get_scheduler

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.graphs import ONE_THREAD, open_scheduler
from stormscale.cluster.tasks import Receiver, Task
from stormscale.errors import InputError
from stormscale.progress import progress
from stormscale.settings.pipeline import Pipeline
from stormscale.workspace.results import Builder, Key, Result, Results

Engine = Callable[[str, Sequence[Task[Any]]], list[Any]]

GRAPHS_AT_ONCE = 4  # More would hide more waiting, and hold more chunks in memory.
# Threads share one interpreter. A few graphs repay processes of their own, and many the start of Ray too.
FEW_GRAPHS, MANY_GRAPHS = 8, 100
GRAPH_BYTES = 500 << 20


@dataclass(frozen=True)
class Step:
    """How to make one result: `build(folder, *arguments)` fills the folder and returns its summary."""

    key: Key
    build: Builder
    arguments: tuple[Any, ...] = ()
    gpu: float = 0.0
    memory: int = 0


def here(label: str, tasks: Sequence[Task[Any]]) -> list[Any]:
    """The engine for work that must see the driver's files, or is too small to send away."""
    return [task() for task in tasks]


def in_turn(label: str, tasks: Sequence[Task[Any]], received: Receiver) -> None:
    """Run tasks in this process, with their progress, and hand each value on as `Cluster.map` does."""
    if tasks:
        with progress(label, len(tasks)) as advance:
            for index, task in enumerate(tasks):
                received(index, task())
                advance()


def check_shared(file: str) -> None:
    """On a worker: refuse to go on unless a file that the driver wrote is there."""
    if not storage.exists(file):
        raise InputError(
            f"The cluster's workers cannot see {file.rpartition('/')[0]}. Put it on S3 or on a shared disk, "
            "and give every node the same AWS_ENDPOINT_URL."
        )


def _build(results: Results, step: Step, shared_file: str | None) -> Result:
    if shared_file:
        check_shared(shared_file)
    return results.make(step.key, step.build, *step.arguments)


@dataclass(frozen=True)
class Job:
    """One run. `made` and `reused` collect the results that it has asked for so far.

    If it `trains`, new storms will start Ray in any case.
    """

    pipeline: Pipeline
    results: Results
    cluster: Cluster
    trains: bool = False
    made: list[Key] = field(default_factory=list)
    reused: list[Key] = field(default_factory=list)

    def find(self, key: Key) -> Result | None:
        """The result if it is already there, so that a stage can return before its heavy imports."""
        if result := self.results.find(key):
            self.reused.append(key)
        return result

    def make(self, label: str, steps: Sequence[Step], engine: Engine = here) -> list[Result]:
        """The steps' results, in order. Those not yet stored are built by `engine`, a method of `cluster`."""
        return self._find_or_build(steps, lambda missing: engine(label, self._tasks(missing)))

    def make_from_graphs(self, label: str, steps: Sequence[Step]) -> list[Result]:
        """As `make`, for builders that compute Dask graphs: `build(folder, scheduler, *arguments)`.

        They run on the driver, a few at a time, or else each within a task of Ray's. Each result counts
        as soon as its own graph is done.
        """

        def build(missing: list[Step]) -> list[Result]:
            if self._repays_tasks(len(missing)):
                alone = [
                    replace(step, arguments=(ONE_THREAD, *step.arguments), memory=GRAPH_BYTES)
                    for step in missing
                ]
                return self.cluster.map(label, self._tasks(alone))
            with (
                progress(label, len(missing)) as advance,
                ThreadPoolExecutor(GRAPHS_AT_ONCE) as pool,
                open_scheduler(self.cluster) as scheduler,
            ):
                if not scheduler.is_local:
                    scheduler.compute(dask.delayed(check_shared)(self._shared_file))
                results = []
                for result in pool.map(
                    lambda step: self.results.add(step.key, step.build, scheduler, *step.arguments), missing
                ):
                    results.append(result)
                    advance()
                return results

        return self._find_or_build(steps, build)

    def _repays_tasks(self, graphs: int) -> bool:
        """Whether the driver, which builds every graph on one core, would hold the workers up."""
        cluster = self.cluster
        if cluster.address:
            return graphs >= MANY_GRAPHS and not cluster.dask
        enough = FEW_GRAPHS if self.trains or cluster.started else MANY_GRAPHS
        return graphs >= enough and cluster.has_own_cores() and not (cluster.dask or get_scheduler())

    def _tasks(self, steps: Sequence[Step]) -> list[Task[Result]]:
        shared_file = self._shared_file if self.cluster.address else None
        return [
            Task(
                f"{step.key.stage} {step.key.name}",
                _build,
                (self.results, step, shared_file),
                step.gpu,
                step.memory,
            )
            for step in steps
        ]

    def _find_or_build(
        self, steps: Sequence[Step], build: Callable[[list[Step]], list[Result]]
    ) -> list[Result]:
        keys = [step.key for step in steps]
        found = dict(zip(keys, self.results.find_all(keys), strict=True))
        missing = {step.key: step for step in steps if found[step.key] is None}
        self.reused.extend(key for key in found if key not in missing)
        built = dict(zip(missing, build(list(missing.values())) if missing else [], strict=True))
        self.made.extend(built)
        return [found[key] or built[key] for key in keys]

    @cached_property
    def _shared_file(self) -> str:
        """A file that a worker finds only if it shares the driver's storage."""
        url = f"{self.results.url}/.shared"
        storage.write_bytes(url, b"")
        return url

"""What every stage works with, and the one rule by which work is skipped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.tasks import Task
from stormscale.errors import InputError
from stormscale.settings.pipeline import Pipeline
from stormscale.workspace.results import Builder, Key, Result, Results

Engine = Callable[[str, Sequence[Task[Any]]], list[Any]]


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


def _build(results: Results, step: Step, witness: str | None) -> Result:
    if witness and not storage.exists(witness):
        raise InputError(
            f"The cluster's workers cannot see {results.url}. Put it on S3 or on a shared disk, "
            "and give every node the same AWS_ENDPOINT_URL."
        )
    return results.make(step.key, step.build, *step.arguments)


@dataclass(frozen=True)
class Job:
    """One run. `made` and `reused` collect the results that it has asked for so far."""

    pipeline: Pipeline
    results: Results
    cluster: Cluster
    made: list[Key] = field(default_factory=list)
    reused: list[Key] = field(default_factory=list)

    def find(self, key: Key) -> Result | None:
        """The result if it is already there, so that a stage can return before its heavy imports."""
        if result := self.results.find(key):
            self.reused.append(key)
        return result

    def make(self, label: str, steps: Sequence[Step], engine: Engine = here) -> list[Result]:
        """The steps' results, in order. Those not yet stored are built by `engine`, a method of `cluster`."""
        keys = [step.key for step in steps]
        found = dict(zip(keys, self.results.find_all(keys), strict=True))
        missing = {step.key: step for step in steps if found[step.key] is None}
        self.reused.extend(key for key in found if key not in missing)
        witness = self._witness if missing and self.cluster.address else None
        tasks = [
            Task(f"{key.stage} {key.name}", _build, (self.results, step, witness), step.gpu, step.memory)
            for key, step in missing.items()
        ]
        built = dict(zip(missing, engine(label, tasks), strict=True))
        self.made.extend(built)
        return [found[key] or built[key] for key in keys]

    @cached_property
    def _witness(self) -> str:
        """A file that a worker finds only if it shares the driver's storage."""
        url = f"{self.results.url}/.shared"
        storage.write_bytes(url, b"")
        return url

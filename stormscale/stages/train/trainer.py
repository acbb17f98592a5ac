"""A model's parts as Ray tasks and its searches as Tune experiments, each stored as a result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from stormscale.cluster.experiments import Experiment
from stormscale.cluster.tasks import Task
from stormscale.settings.surrogate import SearchSpace
from stormscale.stages.job import Job, Step
from stormscale.stages.train.corpus import Corpus
from stormscale.surrogate.model import Saved, State, TrainingData, Trial
from stormscale.surrogate.models import registry
from stormscale.workspace.folders import Folder
from stormscale.workspace.models import StoredState
from stormscale.workspace.results import Key
from stormscale.workspace.searches import claim_folder

MEMORY = 2**30


@dataclass
class ClusterTrainer:
    """The `Trainer` of the model called `model`. `searches` collects the keys of its searches."""

    job: Job
    corpus: Corpus
    model: str
    own_storm: bool
    searches: list[Key]

    @cached_property
    def data(self) -> TrainingData:
        return self.corpus.load(own_storm=self.own_storm)

    def map(
        self,
        function: Callable[..., State],
        calls: Mapping[str, tuple[Any, ...]],
        *,
        gpu: float = 0.0,
        reports: bool = True,
    ) -> list[Saved]:
        common = self.corpus, self.own_storm, function
        steps = [
            Step(self._key(name, arguments, reports), _store_part, (*common, arguments), gpu, MEMORY)
            for name, arguments in calls.items()
        ]
        label = f"{self.model} {function.__name__.strip('_').replace('_', ' ')}"
        return [StoredState(result) for result in self.job.make(label, steps, self.job.cluster.map)]

    def search(
        self,
        name: str,
        function: Callable[..., Trial],
        arguments: tuple[Any, ...],
        space: SearchSpace,
        *,
        gpu: float = 0.0,
        reports: bool = True,
    ) -> pd.DataFrame:
        """Which trials a scheduler stops depends on timing, so the outcome is stored as a result."""
        key, label = self._key(name, (*arguments, space), reports), f"{self.model} {name.replace('_', ' ')}"

        def run(folder: Folder) -> None:
            trial = Task(label, _trial, (self.corpus, self.own_storm, function, arguments), gpu, MEMORY)
            rows = self.job.cluster.tune(
                Experiment(trial, space, claim_folder(self.job.pipeline.workspace, key))
            )
            folder.write_table("trials.parquet", pd.json_normalize(rows, sep="/"))

        self.searches.append(key)
        return self.job.make(label, [Step(key, run)])[0].read_table("trials.parquet")

    def _key(self, name: str, arguments: tuple[Any, ...], reports: bool) -> Key:
        """Our models pass each part the settings that it uses. Another's part may read any of them."""
        ingredients = [registry.find(self.model).version, self.own_storm, _by_content(arguments)]
        if self.model not in registry.OURS:
            ingredients.append(self.corpus.settings.model_dump(exclude={"models"}))
        return self.corpus.key(f"{self.model}-{name}", *ingredients, reports=reports)


def _by_content(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_by_content, value))
    return value.folder.digests if isinstance(value, StoredState) else value


def _store_part(
    folder: Folder,
    corpus: Corpus,
    own_storm: bool,
    function: Callable[..., State],
    arguments: tuple[Any, ...],
) -> None:
    StoredState(folder).save(function(corpus.load(own_storm=own_storm), *arguments))


def _trial(
    config: dict[str, Any],
    checkpoint: bytes | None,
    corpus: Corpus,
    own_storm: bool,
    function: Callable[..., Trial],
    arguments: tuple[Any, ...],
) -> Trial:
    return function(corpus.load(own_storm=own_storm), config, checkpoint, *arguments)

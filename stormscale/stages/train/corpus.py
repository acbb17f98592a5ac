"""The storms that models may learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self
from uuid import UUID, uuid4

from stormscale.cluster.tasks import device, report
from stormscale.features.cases import Case, Split
from stormscale.settings.surrogate import Surrogate
from stormscale.surrogate.model import TrainingData
from stormscale.workspace.cases import load_case, load_domain
from stormscale.workspace.results import Key, Result, fingerprint

VERSION = 2


def in_split(splits: Mapping[str, Split], split: str) -> list[str]:
    return [storm for storm in splits if splits[storm] == split]


@dataclass(frozen=True)
class Corpus:
    """The stored domain, training storms and validation storms. It is small enough to send with a task."""

    domain: Result = field(compare=False)
    training: tuple[Result, ...] = field(compare=False)
    validation: tuple[Result, ...] = field(compare=False)
    settings: Surrogate = field(compare=False)
    # Workers keep its stores open. After a repair there is a new corpus, so they open them again.
    id: UUID = field(default_factory=uuid4)

    @classmethod
    def of(
        cls, domain: Result, storms: Mapping[str, Result], splits: Mapping[str, Split], settings: Surrogate
    ) -> Self:
        training, validation = (
            tuple(storms[storm] for storm in in_split(splits, split)) for split in ("training", "validation")
        )
        return cls(domain, training, validation, settings)

    def key(self, name: str, *ingredients: Any, reports: bool = True) -> Key:
        """Without `reports`, the stations and what they reported are left out of the fingerprint."""
        domain = {
            file: digest for file, digest in self.domain.digests.items() if reports or "stations" not in file
        }
        storms = [
            [storm.key if reports else _run_and_tracks(storm) for storm in split]
            for split in (self.training, self.validation)
        ]
        return Key("train", name, fingerprint(VERSION, name, domain, storms, ingredients))

    def load(self, *, own_storm: bool) -> TrainingData:
        """For the task that calls this. Wind stays in storage until it is indexed."""
        training, validation = (
            [case if own_storm else case.on_best_track() for case in cases] for cases in _cases(self)
        )
        return TrainingData(load_domain(self.domain), training, validation, self.settings, device(), report)


def _run_and_tracks(storm: Result) -> tuple[Any, ...]:
    return storm.summary["keeps"], {name: digest for name, digest in storm.digests.items() if "track" in name}


@lru_cache(maxsize=1)  # A worker gets many tasks of one corpus.
def _cases(corpus: Corpus) -> tuple[list[Case], list[Case]]:
    return list(map(load_case, corpus.training)), list(map(load_case, corpus.validation))

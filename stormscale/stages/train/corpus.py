"""The storms that models may learn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from stormscale.workspace.cases import load_case, load_domain
from stormscale.workspace.results import Key, Result, fingerprint

if TYPE_CHECKING:
    from stormscale.features.cases import Case, Domain, Split

VERSION = 1


def in_split(splits: Mapping[str, Split], split: str) -> list[str]:
    return [storm for storm in splits if splits[storm] == split]


@dataclass(frozen=True)
class Corpus:
    """The stored domain, training storms and validation storms. It is small enough to send with a task."""

    domain: Result
    training: tuple[Result, ...]
    validation: tuple[Result, ...]

    @classmethod
    def of(cls, domain: Result, storms: Mapping[str, Result], splits: Mapping[str, Split]) -> Self:
        training, validation = (
            tuple(storms[storm] for storm in in_split(splits, split)) for split in ("training", "validation")
        )
        return cls(domain, training, validation)

    def key(self, name: str, *ingredients: Any) -> Key:
        storms = [[storm.key for storm in split] for split in (self.training, self.validation)]
        return Key("train", name, fingerprint(VERSION, name, self.domain.digests, storms, ingredients))

    def load(self) -> tuple[Domain, list[Case], list[Case]]:
        """The domain and both splits. Wind stays in storage until it is indexed."""
        training, validation = (list(map(load_case, split)) for split in (self.training, self.validation))
        return load_domain(self.domain), training, validation

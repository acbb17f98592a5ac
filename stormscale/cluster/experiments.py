"""A search, as the stages describe it to Ray Tune."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

from stormscale.cluster.tasks import Task
from stormscale.settings.surrogate import SearchSpace

type Trial = Task[Iterator[tuple[dict[str, Any], bytes | None]]]


@dataclass(frozen=True)
class Experiment:
    """Tune keeps its state and its logs at `url`.

    The function of `trial` gets a config and a checkpoint to go on from, or None, before its arguments. It
    yields measures, among them `step` and `validation_rmse`, each time with a checkpoint or None.
    """

    trial: Trial
    space: SearchSpace
    url: str

    def __len__(self) -> int:
        return self.space.samples * prod(map(len, self.space.grid.values()))

"""What a surrogate model is, and what it is trained with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.features.cases import Case, Cells, Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.settings.surrogate import SearchSpace, Surrogate

# Arrays for a safetensors file, and settings for a JSON file.
type State = tuple[dict[str, NDArray[Any]], dict[str, Any]]
# What a trial yields as it goes: measures that include `step` and `validation_rmse`, and perhaps a
# checkpoint.
type Trial = Iterator[tuple[dict[str, Any], bytes | None]]


@dataclass(frozen=True)
class Wind:
    """An estimate of WRF's 10 m wind, in m/s, on (hour, place). What a model does not give is NaN.

    `lower` and `upper` bound a 90% interval of the speed.
    """

    speed: Field
    eastward: Field
    northward: Field
    lower: Field
    upper: Field

    @classmethod
    def of(cls, speed: Field, eastward: Field | None = None, northward: Field | None = None) -> Self:
        """A wind with no interval, and perhaps no direction."""
        unknown = np.full_like(speed, np.nan)
        eastward, northward = (unknown if one is None else one for one in (eastward, northward))
        return cls(speed, eastward, northward, unknown, unknown)

    def by_name(self) -> dict[str, Field]:
        """Under the names that the outputs use."""
        names = "wind_speed", "eastward_wind", "northward_wind", "wind_speed_lower", "wind_speed_upper"
        return dict(zip(names, vars(self).values(), strict=True))

    def __getitem__(self, key: Any) -> Self:
        return type(self)(*(values[key] for values in vars(self).values()))


@dataclass(frozen=True)
class TrainingData:
    """All that a model may learn from. It holds no gate or test storm.

    `device` is the torch device to use. `report(step, validation_rmse)` shows how training is going.
    """

    domain: Domain
    training: Sequence[Case]
    validation: Sequence[Case]
    settings: Surrogate = field(default_factory=Surrogate)
    device: str = "cpu"
    report: Callable[[int, float], None] = lambda step, validation_rmse: None


class Saved(Protocol):
    """A state in the workspace, small enough to send with a task."""

    def load(self) -> State: ...


class Trainer(Protocol):
    """Spreads training over the cluster, and keeps each part so that it is done once.

    Functions are those of a module. They get the `TrainingData` first. `gpu` is the share of a GPU that
    each call can use. With `reports=False` the stations' reports are taken not to matter.
    """

    @property
    def data(self) -> TrainingData: ...

    def map(
        self,
        function: Callable[..., State],
        calls: Mapping[str, tuple[Any, ...]],
        *,
        gpu: float = 0.0,
        reports: bool = True,
    ) -> list[Saved]:
        """Call `function(data, *arguments)` for each of `calls`, which are given by name."""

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
        """Run `function(data, config, checkpoint, *arguments)` as trials, and give their last measures."""


class Model(ABC):
    """A surrogate. `docs/guides/own-model.md` shows a whole one.

    `own_storm` says that it learns from the storm that each run holds, rather than from the best track.
    `tables` and `notices` may be set by `fit`, for the report.
    """

    own_storm: ClassVar[bool] = True
    uses_stations: ClassVar[bool] = False
    needs_stations: ClassVar[bool] = False
    tables: Mapping[str, pd.DataFrame] = {}
    notices: Sequence[str] = ()

    @classmethod
    def prepare(cls, trainer: Trainer) -> dict[str, Any]:
        """Do whatever is worth several workers. What this returns is passed to `fit` as keywords."""
        return {}

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingData, *arguments: Any, **prepared: Any) -> Self:
        """Learn from the training storms, and tune or calibrate on the validation storms."""

    @abstractmethod
    def predict(self, drivers: Drivers, cells: Cells) -> Wind:
        """The wind in each of `drivers.hours` at some cells, which are numbered row by row."""

    def predict_station(self, drivers: Drivers, station: int) -> Field | None:
        """The speed at the station with this position, if the model has a part of its own for that place."""
        return None

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def restore(cls, domain: Domain, state: State) -> Self: ...

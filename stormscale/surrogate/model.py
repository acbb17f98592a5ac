"""What every surrogate model does."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from stormscale.features.cases import Domain, Drivers

Field = NDArray[np.float32]

# Arrays for a safetensors file, and settings for a JSON file.
State = tuple[dict[str, NDArray[Any]], dict[str, Any]]


@dataclass(frozen=True)
class Wind:
    """An estimate of WRF's 10 m wind, in m/s, on (time, y, x). What a model does not give is NaN.

    `lower` and `upper` bound a 90% interval of the speed.
    """

    speed: Field
    eastward: Field
    northward: Field
    lower: Field
    upper: Field


class Model(Protocol):
    def predict(self, drivers: Drivers) -> Wind: ...

    def state(self) -> State: ...

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self: ...

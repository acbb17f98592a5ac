"""The one path from a storm's tracks to its wind, in pieces small enough for any grid or ensemble."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stormscale.features.cases import Cells
from stormscale.surrogate.model import Model, Wind
from stormscale.surrogate.places import Places
from stormscale.surrogate.prediction.footprint import ensemble, footprint
from stormscale.surrogate.prediction.scenario import Scenario

# Pairs of an hour and a cell that are held at once.
PAIRS_AT_ONCE = 2**19


def member_winds(model: Model, scenario: Scenario, where: Places | Cells) -> Iterator[Wind]:
    """The grid-scale wind at places or cells, in batches of members, on (member, time, place)."""
    cells = where.cells if isinstance(where, Places) else where
    for drivers in scenario.batches(max(PAIRS_AT_ONCE // (len(cells) * len(scenario.times)), 1)):
        wind = where.predict(model, drivers) if isinstance(where, Places) else model.predict(drivers, cells)
        yield scenario.arrange(drivers, wind)


def summarise(
    model: Model, scenario: Scenario, count: int, part: Callable[[slice], Places | Cells], threshold: float
) -> dict[str, NDArray[Any]]:
    """The footprint of one track or of an ensemble at `count` places, of which `part` gives some."""
    arrays: dict[str, NDArray[Any]] = {}
    size = max(PAIRS_AT_ONCE // len(scenario.times), 1)
    for start in range(0, count, size):
        winds = member_winds(model, scenario, part(some := slice(start, start + size)))
        found = (
            ensemble(winds, threshold) if len(scenario.members) > 1 else footprint(next(winds)[0], threshold)
        )
        found["peak_time"] = scenario.times.to_numpy("datetime64[ns]")[np.argmax(found["wind_speed"], axis=0)]
        for name, values in found.items():
            if name not in arrays:
                arrays[name] = np.empty(
                    (*values.shape[:-1], count), np.float32 if values.dtype.kind == "f" else values.dtype
                )
            arrays[name][..., some] = values
    return arrays

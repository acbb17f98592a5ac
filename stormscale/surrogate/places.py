"""Places between the cells, and the cells that their wind comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stormscale.errors import InputError, suggestion
from stormscale.features.cases import Case, Cells, Domain, Drivers
from stormscale.geo import sampling
from stormscale.geo.interpolation import corners
from stormscale.geo.sphere import Field
from stormscale.surrogate.model import Model, Wind


def wrf_at(case: Case, cells: Cells) -> Wind:
    eastward, northward = case.wind_at(cells)
    return Wind.of(np.hypot(eastward, northward), eastward, northward)


@dataclass(frozen=True)
class Places:
    """`around` gives the four corners of each place as positions in `cells`, and `weights` their shares."""

    cells: Cells
    around: NDArray[np.intp]
    weights: Field

    @classmethod
    def at(cls, shape: tuple[int, ...], x: ArrayLike, y: ArrayLike) -> Self:
        """From fractional cell indices."""
        rows, columns, weights = corners(shape, np.asarray(x, float), np.asarray(y, float))
        cells, around = np.unique(rows * shape[-1] + columns, return_inverse=True)
        return cls(cells, around, weights.astype(np.float32))

    @classmethod
    def of_stations(cls, domain: Domain) -> Self:
        return cls.at(domain.lat.shape, domain.stations["x"], domain.stations["y"])

    def __getitem__(self, some: slice) -> Self:
        cells, around = np.unique(self.cells[self.around[some]], return_inverse=True)
        return type(self)(cells, around, self.weights[some])

    def interpolate(self, wind: Wind) -> Wind:
        around = {name: values[:, self.around] for name, values in wind.by_name().items()}
        found = sampling.interpolate(around, self.weights)
        return Wind(*(found[name] for name in around))

    def land_fraction(self, domain: Domain) -> Field:
        return (domain.land.flat[self.cells][self.around] * self.weights).sum(axis=-1)

    def predict(self, model: Model, drivers: Drivers) -> Wind:
        return self.interpolate(model.predict(drivers, self.cells))

    def wrf(self, case: Case) -> Wind:
        return self.interpolate(wrf_at(case, self.cells))


def find_points(stations: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The stations with these names or ids, each once, indexed by position and with the name as `point`."""
    stations = stations.reset_index(drop=True)
    labels = stations[["station", "name"]].map(lambda label: str(label).casefold())
    points: dict[int, str] = {}
    for name in names:
        matches = stations[(labels == name.casefold()).any(axis=1)]
        if len(matches) > 1:
            ids = ", ".join(matches["station"])
            raise InputError(f'[surrogate] points: several stations are called "{name}". Give one id: {ids}.')
        if matches.empty:
            raise InputError(
                f'[surrogate] points: "{name}" is not among the stations in use inside the domain. '
                + (suggestion(name, stations["name"]) or "List it under [stations], or remove it.")
            )
        points.setdefault(matches.index[0], name)
    return stations.loc[list(points)].assign(point=list(points.values()))

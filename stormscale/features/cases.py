"""What a surrogate is given, with what it may see kept apart from what it must estimate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.geo.sphere import Field

Split = Literal["training", "validation", "gate", "test"]

type Cells = NDArray[np.intp]
VALUES_AT_ONCE = 2**22

STORM_ATTRIBUTES = ("pressure_hpa", "lat", "lon", "radius_km", "speed_kmh", "max_wind_ms")

# In hPa, °C, °C, %, hPa, m/s, degrees and mm.
STATION_ATTRIBUTES = (
    "air_pressure",
    "air_temperature",
    "dew_point_temperature",
    "relative_humidity",
    "vapour_pressure",
    "wind_speed",
    "wind_from_direction",
    "precipitation_amount",
)


class Array(Protocol):
    """An array in memory, or one in storage that reads only what is indexed."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: Any, /) -> Any: ...


@dataclass(frozen=True)
class Domain:
    """WRF's grid, as (y, x) arrays, and the stations inside it.

    `stations` has a row each, with `station`, `name`, `lat`, `lon`, `elevation_m`, and `x` and `y`, its
    place in fractional cell indices.
    """

    lat: Field
    lon: Field
    terrain_m: NDArray[np.float32]
    land: NDArray[np.bool_]
    stations: pd.DataFrame


@dataclass(frozen=True)
class Drivers:
    """All that a surrogate may see of one storm, or of several tracks that follow one another in `track`.

    `times` are the whole hours (UTC) to estimate, ascending but possibly with gaps. `track` is indexed by
    every hour of the storm's life, which includes `times`; it has `STORM_ATTRIBUTES`, `heading_deg`,
    `wind_estimated` and `radius_estimated`. `observed` is (time, station, `STATION_ATTRIBUTES`), with the
    stations of the `Domain`, and NaN where nothing was reported. With several tracks, a column `track`
    numbers them, and `selected` marks the rows of `times`.
    """

    storm: str
    times: pd.DatetimeIndex
    track: pd.DataFrame
    observed: NDArray[np.float32]
    selected: NDArray[np.bool_] | None = None

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """Where each of `times` lies in `track`."""
        return (
            self.track.index.get_indexer(self.times)
            if self.selected is None
            else np.flatnonzero(self.selected)
        )

    @property
    def hours(self) -> pd.DataFrame:
        """The storm in each hour to estimate."""
        return self.track.iloc[self.rows]

    @cached_property
    def first_rows(self) -> NDArray[np.intp]:
        """For each row of `track`, the row at which its own unbroken track begins."""
        begins = np.diff(self.track.index.to_numpy()) != np.timedelta64(1, "h")
        if "track" in self.track:
            begins |= np.diff(self.track["track"]) != 0
        return np.maximum.accumulate(np.arange(len(self.track)) * np.append(False, begins))

    @property
    def clock(self) -> NDArray[np.intp]:
        """`times` as a count of hours that leaps far ahead where the next track begins."""
        return self.rows + 1000 * self.first_rows[self.rows]

    def earlier(self, hours: NDArray[np.intp]) -> NDArray[np.intp]:
        """The rows of `track` so many hours before each of `times`, or else its first, on (time, lag)."""
        return np.maximum(self.rows[:, None] - hours, self.first_rows[self.rows, None])

    def without(self, stations: Any) -> Self:
        """The same storm, had the stations at these positions not reported."""
        observed = self.observed.copy()
        observed[:, stations] = np.nan
        return replace(self, observed=observed)


@dataclass(frozen=True)
class Case:
    """One storm's drivers and WRF's answer: `wind` is (time, 2, y, x), eastward then northward, in m/s.

    Where `drivers` follow the storm that the run holds, `best_track` is the agency's.
    """

    drivers: Drivers
    wind: Array
    best_track: pd.DataFrame | None = None

    def on_best_track(self) -> Case:
        """The storm as the agency and the stations saw it."""
        if self.best_track is None:
            return self
        return Case(replace(self.drivers, track=self.best_track), self.wind)

    def wind_at(self, cells: Cells) -> NDArray[np.float32]:
        """WRF's components on (2, time, *cells.shape), read a few hours at a time."""
        hours, _, rows, columns = self.wind.shape
        step = max(VALUES_AT_ONCE // (rows * columns), 1)
        blocks = (np.asarray(self.wind[start : start + step]) for start in range(0, hours, step))
        return np.concatenate([block.reshape(len(block), 2, -1)[..., cells] for block in blocks]).swapaxes(
            0, 1
        )

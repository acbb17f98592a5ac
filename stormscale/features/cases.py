"""What a surrogate is given, with what it may see kept apart from what it must estimate."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Split = Literal["training", "validation", "gate", "test"]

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

    lat: NDArray[np.float64]
    lon: NDArray[np.float64]
    terrain_m: NDArray[np.float32]
    land: NDArray[np.bool_]
    stations: pd.DataFrame


@dataclass(frozen=True)
class Drivers:
    """All that a surrogate may see of one storm.

    `times` are the whole hours (UTC) to estimate, ascending but possibly with gaps. `track` is indexed by
    every hour of the storm's life, which includes `times`; it has `STORM_ATTRIBUTES`, `heading_deg`,
    `wind_estimated` and `radius_estimated`. `observed` is (time, station, `STATION_ATTRIBUTES`), with the
    stations of the `Domain`, and NaN where nothing was reported.
    """

    storm: str
    times: pd.DatetimeIndex
    track: pd.DataFrame
    observed: NDArray[np.float32]


@dataclass(frozen=True)
class Case:
    """One storm's drivers and WRF's answer: `wind` is (time, 2, y, x), eastward then northward, in m/s."""

    drivers: Drivers
    wind: Array

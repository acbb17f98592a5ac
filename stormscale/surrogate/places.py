"""Wind between cells. As in `extract`, components are bilinear and the speed is theirs."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from stormscale.geo.interpolation import bilinear
from stormscale.geo.sphere import distance_km
from stormscale.surrogate.model import Field, Model, Wind

SAME_SITE_KM = 1


def wrf_speed_at(wind: Field, places: pd.DataFrame) -> Field:
    """WRF's speed on (time, place), from its wind on (time, 2, y, x) and the places' `x` and `y`."""
    components = bilinear(wind, places["x"], places["y"])
    return np.hypot(components[:, 0], components[:, 1])


def wind_at(wind: Wind, places: pd.DataFrame) -> Wind:
    """An estimate on (time, place). Speed and its interval lose what neighbouring cells' winds cancel."""
    mean = Wind(*(bilinear(values, places["x"], places["y"]) for values in vars(wind).values()))
    aligned = bilinear(np.hypot(wind.eastward, wind.northward), places["x"], places["y"])
    cancelled = np.nan_to_num(aligned - np.hypot(mean.eastward, mean.northward))
    speed, lower, upper = (
        np.maximum(values - cancelled, 0) for values in (mean.speed, mean.lower, mean.upper)
    )
    return Wind(speed, mean.eastward, mean.northward, lower, upper)


@runtime_checkable
class KnowsAnemometers(Protocol):
    def anemometer(self, speed: Any, direction: Any, station: str | None = None) -> tuple[Any, Any, Any]: ...


def anemometer_readings(
    model: Model, speed: Field, direction: Field, points: pd.DataFrame, stations: pd.DataFrame
) -> dict[str, Field]:
    """What anemometers at the points would read, on (time, point), if the model has learned that.

    A point is a station, with that station's exposure, if it has both its name or id and its place.
    """
    if not isinstance(model, KnowsAnemometers):
        return {}
    readings = np.reshape(model.anemometer(speed.ravel(), direction.ravel()), (3, *speed.shape))
    for station in stations.itertuples():
        named = points["point"].str.casefold().isin([station.station.casefold(), station.name.casefold()])
        near = distance_km(points["lat"], points["lon"], station.lat, station.lon) < SAME_SITE_KM
        for point in np.flatnonzero(named & near):
            readings[..., point] = model.anemometer(speed[:, point], direction[:, point], station.station)
    names = (f"anemometer_wind_speed{end}" for end in ("", "_lower", "_upper"))
    return dict(zip(names, readings, strict=True)) if np.isfinite(readings).any() else {}

"""A track and station reports, as a surrogate sees them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import InputError
from stormscale.features.cases import STATION_ATTRIBUTES, Domain, Drivers
from stormscale.features.storms import hourly_attributes


def make_drivers(
    fixes: pd.DataFrame, reports: pd.DataFrame | None, domain: Domain, times: pd.DatetimeIndex | None = None
) -> Drivers:
    """The drivers of one storm and member at `times`, which are by default all the hours of its life."""
    storm = str(fixes["storm"].iloc[0])
    centre = domain.lon[tuple(size // 2 for size in domain.lon.shape)]
    track = hourly_attributes(fixes, around_lon=float(centre))
    times = pd.DatetimeIndex(track.index if times is None else times, name="time")
    if times.empty or not times.isin(track.index).all():
        asked = f"{times[0]:%Y-%m-%d %H:%M} to {times[-1]:%Y-%m-%d %H:%M}" if len(times) else "a whole hour"
        first, last = fixes["time"].min(), fixes["time"].max()
        raise InputError(
            f"The track of {storm} runs from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC, "
            f"and does not cover {asked}."
        )
    return Drivers(storm, times, track, hourly_reports(reports, times, pd.Index(domain.stations["station"])))


def hourly_reports(
    reports: pd.DataFrame | None, times: pd.DatetimeIndex, stations: pd.Index
) -> NDArray[np.float32]:
    """(time, station, attribute): the latest value in the hour up to each time, and the sum of its rain."""
    observed = np.full((len(times), len(stations), len(STATION_ATTRIBUTES)), np.nan, np.float32)
    if reports is None or reports.empty:
        return observed
    hour, station = times.get_indexer(reports["time"].dt.ceil("h")), stations.get_indexer(reports["station"])
    used = reports.assign(hour=hour, station=station)[(hour >= 0) & (station >= 0)]
    groups = used.sort_values("time", kind="stable").groupby(["hour", "station"])
    hourly = groups[list(STATION_ATTRIBUTES)].last()
    hourly["precipitation_amount"] = groups["precipitation_amount"].sum(min_count=1)
    observed[hourly.index.get_level_values(0), hourly.index.get_level_values(1)] = hourly.to_numpy(np.float32)
    return observed

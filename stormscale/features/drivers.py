"""A track and station reports, as a surrogate sees them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import InputError
from stormscale.features.cases import STATION_ATTRIBUTES, Domain, Drivers
from stormscale.tracks.hourly import hourly_attributes, track_hours

FRAME_TOLERANCE_S = 180  # An adaptive time step writes frames a little off the hour.
LEAST_COVERAGE = 0.75


def make_drivers(
    fixes: pd.DataFrame, reports: pd.DataFrame | None, domain: Domain, times: pd.DatetimeIndex | None = None
) -> Drivers:
    """The drivers of one storm and member at `times`, which are by default all the hours of its life."""
    storm = str(fixes["storm"].iloc[0])
    centre = domain.lon[tuple(size // 2 for size in domain.lon.shape)]
    track = hourly_attributes(fixes, around_lon=float(centre))
    times = pd.DatetimeIndex(track.index if times is None else times, name="time").as_unit("ns")
    if times.empty or not times.isin(track.index).all():
        raise _uncovered(fixes, times)
    return Drivers(storm, times, track, hourly_reports(reports, times, pd.Index(domain.stations["station"])))


def hourly_reports(
    reports: pd.DataFrame | None, times: pd.DatetimeIndex, stations: pd.Index
) -> NDArray[np.float32]:
    """(time, station, attribute): the latest value in the hour up to each time, and the sum of its rain."""
    observed = np.full((len(times), len(stations), len(STATION_ATTRIBUTES)), np.nan, np.float32)
    if reports is None or reports.empty:
        return observed
    reports = reports[reports["time"].between(times[0] - pd.Timedelta(hours=1), times[-1])]
    hour, station = times.get_indexer(reports["time"].dt.ceil("h")), stations.get_indexer(reports["station"])
    used = reports.assign(hour=hour, station=station)[(hour >= 0) & (station >= 0)]
    groups = used.sort_values("time", kind="stable").groupby(["hour", "station"])
    hourly = groups[list(STATION_ATTRIBUTES)].last()
    hourly["precipitation_amount"] = groups["precipitation_amount"].sum(min_count=1)
    observed[hourly.index.get_level_values(0), hourly.index.get_level_values(1)] = hourly.to_numpy(np.float32)
    return observed


def hourly_values(
    reports: pd.DataFrame, times: pd.DatetimeIndex, stations: pd.Index, column: str
) -> NDArray[np.float64]:
    """One column on (time, station): the highest gust in the hour up to each time, or any other's latest."""
    reports = reports.reindex(columns=["time", "station", column]).dropna().sort_values("time", kind="stable")
    groups = reports.groupby([reports["time"].dt.ceil("h"), "station"])[column]
    hourly = groups.max() if column == "wind_speed_of_gust" else groups.last()
    return hourly.unstack().reindex(index=times, columns=stations).to_numpy(float)


def hourly_frames(seconds: NDArray[np.int64]) -> pd.Series:
    """For each whole hour that a run has a frame for, the frame's index. `seconds` are Unix times."""
    hours = (seconds + 1800) // 3600 * 3600
    frames = pd.DataFrame(
        {"time": hours.astype("datetime64[s]").astype("datetime64[ns]"), "off": abs(seconds - hours)}
    )
    return frames[frames["off"] <= FRAME_TOLERANCE_S].groupby("time")["off"].idxmin()


def usable_hours(
    storm: str, hours: pd.DatetimeIndex, fixes: pd.DataFrame | None
) -> tuple[pd.DatetimeIndex, list[str]]:
    """The hours of a run that its track covers, and a notice if the run outlasts its storm a little."""
    if fixes is None:
        raise InputError(f"{storm} is no longer in the track files.")
    if hours.empty:
        raise InputError(f"The run of {storm} has no frame on a whole hour.")
    covered = hours[hours.isin(track_hours(fixes))]
    if len(covered) < LEAST_COVERAGE * len(hours):
        raise _uncovered(fixes, hours)
    lost = len(hours) - len(covered)
    notice = f"{storm}: {lost} hours of its run lie beyond its track, and are left out."
    return covered, [notice] if lost else []


def _uncovered(fixes: pd.DataFrame, times: pd.DatetimeIndex) -> InputError:
    asked = f"{times[0]:%Y-%m-%d %H:%M} to {times[-1]:%Y-%m-%d %H:%M}" if len(times) else "a whole hour"
    storm, first, last = fixes["storm"].iloc[0], fixes["time"].min(), fixes["time"].max()
    return InputError(
        f"The track of {storm} runs from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC, "
        f"and does not cover {asked}."
    )

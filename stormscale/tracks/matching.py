"""Which storm a WRF run is of. A wrfout names none, so time, nearness and the folder's name must tell."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from stormscale.geo.sphere import Field, distance_km, wrap

FARTHEST_KM = 1500.0  # From the domain's corners.
CORE_KM = 100.0  # Within this, one storm is as near as another.
CLEARLY = 1.5
SAMPLES = 100
DAY = 86_400


class Run(NamedTuple):
    """One simulation: its span in Unix seconds, its domain's middle and reach, and its files' folders."""

    start: int
    end: int
    lat: float
    lon: float
    radius_km: float
    folders: tuple[str, ...]


class Track(NamedTuple):
    """Runs count as this storm's within `period`. A storm that is not `listed` is not wanted."""

    seconds: Field
    lat: Field
    lon: Field
    period: tuple[float, float]
    listed: bool

    def at(self, seconds: Field) -> tuple[Field, Field]:
        """Latitude and longitude, NaN outside the storm's life."""
        lat, lon = (
            np.interp(seconds, self.seconds, values, np.nan, np.nan) for values in (self.lat, self.lon)
        )
        return lat, wrap(lon)


def by_storm(rows: pd.DataFrame) -> dict[str, Track]:
    """From rows of `storm`, `time`, `lat`, `lon`, `first_day`, `last_day` and `listed`, in order of time."""
    time, first, last = (_seconds(rows[name]) for name in ("time", "first_day", "last_day"))
    first, last = np.nan_to_num(first, nan=-np.inf), np.nan_to_num(last + DAY, nan=np.inf)
    lat, lon, listed = rows["lat"].to_numpy(float), rows["lon"].to_numpy(float), rows["listed"].to_numpy()
    return {
        str(storm): Track(
            time[at],
            lat[at],
            np.unwrap(lon[at], period=360),
            (first[at[0]], last[at[0]]),
            bool(listed[at[0]]),
        )
        for storm, at in rows.groupby("storm").indices.items()
    }


def _seconds(times: pd.Series) -> Field:
    return (times.astype("datetime64[ms]").to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def match(run: Run, tracks: dict[str, Track]) -> dict[str, list[str]]:
    """For each of a run's folders its storm: none if no storm is near, and several if that is ambiguous."""
    closeness = {storm: value for storm, track in tracks.items() if (value := _closeness(run, track))}
    in_period = {
        storm: value
        for storm, value in closeness.items()
        if tracks[storm].period[0] <= run.end and run.start < tracks[storm].period[1]
    }
    nearest = [storm for storm, value in in_period.items() if value * CLEARLY > max(in_period.values())]
    nearest = [storm for storm in nearest if tracks[storm].listed] or nearest
    return {folder: named_in(folder, closeness) or nearest for folder in run.folders}


def _closeness(run: Run, track: Track) -> float:
    """The mean over the run of 1 / (distance + `CORE_KM`), or 0 for a storm that stays far away."""
    if track.seconds[0] > run.end or track.seconds[-1] < run.start:
        return 0.0
    distance = distance_km(run.lat, run.lon, *track.at(np.linspace(run.start, run.end, SAMPLES)))
    return (
        float(np.nansum(1 / (distance + CORE_KM)) / SAMPLES)
        if (distance < run.radius_km + FARTHEST_KM).any()
        else 0.0
    )


def named_in(folder: str, storms: Iterable[str]) -> list[str]:
    """The one storm that the innermost telling part of a path is named for, if there is one."""
    names = {storm: r"[\W_]?".join(map(re.escape, storm.split("-")[1:])) for storm in storms}
    for part in reversed(folder.lower().split("/")):
        named = [storm for storm, name in names.items() if re.search(rf"(?<![a-z]){name}(?![a-z])", part)]
        if named := [storm for storm in named if storm.partition("-")[0] in part] or named:
            return named if len(named) == 1 else []
    return []


def passage(run: Run, track: Track) -> int:
    """When the storm comes nearest to the middle of the domain, in Unix seconds."""
    return int(track.seconds[np.argmin(distance_km(run.lat, run.lon, track.lat, track.lon))])

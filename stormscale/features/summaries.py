"""Storms and stations in a few figures each, and WRF against the stations."""

from typing import Any

import numpy as np
import pandas as pd

from stormscale.features.cases import STATION_ATTRIBUTES, Drivers
from stormscale.geo.sphere import Field
from stormscale.scores import score

MEASURES = ("n", "bias", "mae", "rmae", "rmse", "rrmse", "r", "slope")


def characteristics(drivers: Drivers) -> dict[str, Any]:
    """The surrogate paper's Table 1, over the hours of the run."""
    track = drivers.track.loc[drivers.times]
    return {
        "start": drivers.times[0].isoformat(),
        "end": drivers.times[-1].isoformat(),
        "hours": len(track),
        "mean_pressure_hpa": track["pressure_hpa"].mean(),
        "max_radius_km": track["radius_km"].max(),
        "mean_speed_kmh": track["speed_kmh"].mean(),
        "max_wind_ms": track["max_wind_ms"].max(),
        "hours_wind_estimated": track["wind_estimated"].sum(),
        "hours_radius_estimated": track["radius_estimated"].sum(),
        "stations_reporting": np.isfinite(drivers.observed).any(axis=(0, 2)).sum(),
    }


def station_pairs(drivers: Drivers, stations: pd.DataFrame, speed: Field) -> pd.DataFrame:
    """A row for each hour and station: what it reported, and WRF's `speed[time, station]`."""
    places = stations[["station", "name"]].iloc[np.tile(np.arange(len(stations)), len(drivers.times))]
    keys = pd.DataFrame({"storm": drivers.storm, "time": drivers.times.repeat(len(stations))})
    reports = pd.DataFrame(drivers.observed.reshape(-1, len(STATION_ATTRIBUTES)), columns=STATION_ATTRIBUTES)
    pairs = pd.concat([keys, places.reset_index(drop=True), reports], axis=1)
    return pairs.assign(wrf_ms=speed.ravel().astype(np.float32))


def verification(pairs: pd.DataFrame) -> pd.DataFrame:
    """WRF's speed against each station's, from `observed_ms` and `wrf_ms`."""
    scores = [
        {"station": station, "name": name} | score(rows["observed_ms"], rows["wrf_ms"])
        for (station, name), rows in pairs.groupby(["station", "name"])
    ]
    return pd.DataFrame(scores, columns=["station", "name", *MEASURES])


def station_coverage(pairs: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """For each station, the `storms` in which it reported, and each attribute's share of all hours."""
    given = pairs[list(STATION_ATTRIBUTES)].notna()
    storms = pairs[given.any(axis=1)].groupby("station")["storm"].nunique()
    places = stations.drop(columns=["x", "y"]).assign(
        storms=stations["station"].map(storms).fillna(0).astype(int)
    )
    return places.join(given.groupby(pairs["station"]).mean(), on="station")

"""Giving a weather model's storms, which are too weak, the strength and size of the analysed storm."""

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.geo.sphere import distance_km
from stormscale.tracks.hourly import hourly_tracks

OLDEST = pd.Timedelta(hours=12)
FARTHEST_KM = 500
# What each measure tends to as a storm dies.
CALM = {"max_wind_ms": 0, "pressure_hpa": 1015, "radius_km": 0}


def analysed_storm(fixes: pd.DataFrame, tracks: pd.DataFrame, issued: pd.Timestamp) -> pd.Series:
    """The latest hour, up to `issued`, of the storm in `fixes` that lies where the hourly `tracks` begin."""
    age = abs(tracks["time"] - issued)
    start, past = tracks.loc[age.idxmin()], fixes[fixes["time"] <= issued]
    recent = past[past["time"] >= issued - OLDEST]
    distance = distance_km(recent["lat"], recent["lon"], start["lat"], start["lon"])
    if not np.any(distance < FARTHEST_KM):
        raise InputError(
            f"--analysis has no fix within {FARTHEST_KM} km of {start['storm']} in the 12 hours up to "
            f"{issued:%Y-%m-%d %H:%M} UTC. Give an agency's track that reaches the start of the forecast."
        )
    return hourly_tracks(past[past["storm"] == recent["storm"].iloc[np.argmin(distance)]]).iloc[-1]


def anchor(tracks: pd.DataFrame, analysed: pd.Series, issued: pd.Timestamp) -> pd.DataFrame:
    """From `issued` on, each member keeps what it lacked of the analysis then, but less as it decays."""
    sizes = tracks.loc[~tracks["radius_estimated"], ["radius_km", "radius_estimated"]]
    tracks, later = tracks.copy(), tracks["time"] >= issued
    for name, calm in CALM.items():
        values = tracks.loc[later, name]
        first = values.groupby(tracks["member"]).transform("first")
        share = ((values - calm) / (first - calm)).clip(0, 1).fillna(1)
        tracks.loc[later, name] = values + share * (analysed[name] - first)
    for name in "rmw_km", "radius_estimated":
        tracks.loc[later, name] = analysed[name]
    if analysed["radius_estimated"]:  # An estimate does not overrule a given size.
        tracks.loc[sizes.index, sizes.columns] = sizes
    return tracks

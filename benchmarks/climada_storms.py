"""CLIMADA's processor seconds for each storm of an ensemble. Run by surrogate.py, in CLIMADA's own Python."""

import sys
import time

import numpy as np
import pandas as pd
import xarray as xr
from climada.hazard import Centroids, TCTracks, TropCyclone

KNOT_MS = 0.5144


def to_track(name, rows):
    steady = {
        "time_step": 1.0,
        "environmental_pressure": 1010.0,
        "radius_max_wind": 0.0,
        "radius_oci": 0.0,
        "basin": "WP",
    }
    values = {name: np.full(len(rows), value) for name, value in steady.items()}
    values |= {"max_sustained_wind": rows["max_wind_ms"] / KNOT_MS, "central_pressure": rows["pressure_hpa"]}
    about = {"max_sustained_wind_unit": "kn", "central_pressure_unit": "mb", "name": name, "sid": name}
    about |= {"orig_event_flag": True, "data_provider": "jma", "id_no": 0, "category": 3}
    places = {"time": rows["time"].to_numpy(), "lat": ("time", rows["lat"]), "lon": ("time", rows["lon"])}
    track = xr.Dataset({name: ("time", np.asarray(column)) for name, column in values.items()}, places, about)
    return track.copy(deep=True)  # CLIMADA writes into it.


def wind_fields(hours, places, by):
    """`hours` are hourly tracks, which the column `by` tells apart."""
    tracks = TCTracks([to_track(str(name), rows) for name, rows in hours.groupby(by)])
    centroids = Centroids(lat=places["lat"].to_numpy(), lon=places["lon"].to_numpy())
    started = time.process_time()
    fields = TropCyclone.from_tracks(tracks, centroids, ignore_distance_to_coast=True)
    return (time.process_time() - started) / tracks.size, fields


if __name__ == "__main__":
    hours, places = pd.read_csv(sys.argv[1], parse_dates=["time"]), pd.read_csv(sys.argv[2])
    print(min(wind_fields(hours, places, "member")[0] for _ in range(2)))

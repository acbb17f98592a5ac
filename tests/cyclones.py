"""Invented runs of Holland's (1980) cyclone, whose profile is not the one that the tracker fits."""

import numpy as np
import pandas as pd
import pyproj
import xarray as xr

from tests.wrfout import RADIUS, START

SPHERE = pyproj.Geod(a=RADIUS, b=RADIUS)
TIMES = pd.date_range(START, periods=13, freq="h", unit="ns")


def path(lat, lon, hours, east_km=0, north_km=0):
    """Latitude and longitude of a storm that moves west at 18 km/h, shifted by a distance."""
    lat, lon, hours, east_km, north_km = np.broadcast_arrays(lat, lon, hours, east_km, north_km)
    lon, lat, _ = SPHERE.fwd(
        lon - 0.17 * hours, lat, np.degrees(np.arctan2(east_km, north_km)), 1000 * np.hypot(east_km, north_km)
    )
    return lat, lon


def best_track(lat, lon, storm="2016-elm", agency="JMA"):
    hours = np.arange(-24, 49, 6)
    lat, lon = path(lat, lon, hours)
    fixes = {
        "storm": storm,
        "member": "",
        "time": TIMES[0] + pd.to_timedelta(hours, "h"),
        "lat": lat,
        "lon": lon,
    }
    return pd.DataFrame(fixes).assign(pressure_hpa=975.0, max_wind_ms=30.0, radius_km=300.0, agency=agency)


def holland(lat, lon, centre, depth=50, peak=35, rmw_km=50):
    """The fall of pressure in hPa, and eastward and northward wind, on (time, y, x)."""
    lat, lon, centre_lat, centre_lon = np.broadcast_arrays(lat, lon, *np.reshape(centre, (2, -1, 1, 1)))
    inward, _, metres = SPHERE.inv(lon, lat, centre_lon, centre_lat)
    shape = (1000 * rmw_km / (metres + 1)) ** 1.4
    speed, heading = peak * np.sqrt(shape * np.exp(1 - shape)), np.radians(inward + 70 * np.sign(centre_lat))
    return np.array([depth * (1 - np.exp(-shape)), speed * np.sin(heading), speed * np.cos(heading)])


def mesh(lat, lon, cells=61, step=0.15):
    axis = step * (np.arange(cells) - cells // 2)
    north, east = np.meshgrid(axis, axis, indexing="ij")
    return np.add.outer(lat, north), (np.add.outer(lon, east) + 180) % 360 - 180


def dataset(lat, lon, storms, height=0):
    """As `ingest` stores a run, in a standard atmosphere of 300 K."""
    fall, u, v = storms
    height, cube = height + 0 * lat, ("time", "y", "x")
    ground = cube[-lat.ndim :]
    fields = {
        "surface_air_pressure": (cube, 100 * (1010 - fall) * (1 - 0.0065 * height / 300) ** 5.256),
        "eastward_wind": (cube, u),
        "northward_wind": (cube, v),
        "surface_altitude": (ground, height),
        "land_binary_mask": (ground, 1.0 * (height > 0)),
    }
    return xr.Dataset(fields, {"time": TIMES, "lat": (ground, lat), "lon": (ground, lon)})


def errors_km(track, centre):
    rows = track.set_index("time").loc[TIMES]
    return SPHERE.inv(rows["lon"].to_numpy(), rows["lat"].to_numpy(), centre[1], centre[0])[2] / 1000

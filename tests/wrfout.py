"""Invented wrfout files, written by the NetCDF library and placed by PROJ or by WPS's own formula."""

import os
import time
from datetime import datetime, timedelta

import netCDF4
import numpy as np
import pyproj

RADIUS = 6_370_000
DEGREE = RADIUS * np.pi / 180
START = datetime(2016, 9, 26)
SHAPE = 10, 12


def _map(kind, lat, lon, meridian, **others):
    stated = {"CEN_LAT": lat, "CEN_LON": lon, "STAND_LON": meridian, **others}
    return {"MAP_PROJ": kind} | {name: float(value) for name, value in stated.items()}


TAIWAN = _map(1, 25, 122, 120, TRUELAT1=10, TRUELAT2=40)
MAPS = {
    "lambert": TAIWAN,
    "tangent lambert in the south": _map(1, -25, 155, 140, TRUELAT1=-30, TRUELAT2=-30),
    "lambert over the date line": _map(1, 25, -179.9, 170, TRUELAT1=10, TRUELAT2=40),
    "polar over the pole": _map(2, 89.9, 30, -68, TRUELAT1=76),
    "polar in the south": _map(2, -70, 100, 180, TRUELAT1=-71),
    "mercator over the date line": _map(3, -17, 180, 0, TRUELAT1=-17),
    "mercator with no meridian": _map(3, 10, -77, 1e20, TRUELAT1=16),
    "lat-lon over the date line": _map(6, 20, 179.9, 0),
    "rotated pole": _map(6, 45, 135, -120, POLE_LAT=50, POLE_LON=180),
    "rotated pole in the south": _map(6, -30, 179.9, 10, POLE_LAT=55, POLE_LON=0),
}
DEFAULTS = {
    "DX": 10_000.0,
    "DY": 10_000.0,
    "POLE_LAT": 90.0,
    "POLE_LON": 0.0,
    "GRID_ID": 2,
    "BL_PBL_PHYSICS": 1,
}


def positions(where, column, row):
    """Latitude and longitude at cells counted from the middle of the domain."""
    where = DEFAULTS | where
    east, north = np.multiply(column, where["DX"]), np.multiply(row, where["DY"])
    if where["MAP_PROJ"] == 6:
        lat, lon = _rotate_as_wps(where, where["CEN_LAT"], where["CEN_LON"], to_grid=True)
        return _rotate_as_wps(where, lat + north / DEGREE, lon + east / DEGREE, to_grid=False)
    true = where["TRUELAT1"]
    options = {
        1: {"proj": "lcc", "lat_1": true, "lat_2": where.get("TRUELAT2"), "lon_0": where["STAND_LON"]},
        2: {"proj": "stere", "lat_0": 90 * np.sign(true), "lat_ts": true, "lon_0": where["STAND_LON"]},
        3: {"proj": "merc", "lat_ts": true, "lon_0": where["CEN_LON"]},
    }
    projection = pyproj.Proj(R=RADIUS, **options[where["MAP_PROJ"]])
    x, y = projection(where["CEN_LON"], where["CEN_LAT"])
    return projection(x + east, y + north, inverse=True)[::-1]


def _rotate_as_wps(where, lat, lon, *, to_grid):
    """The rotation that POLE_LAT, POLE_LON and STAND_LON stand for in geogrid."""
    pole, pole_lon, meridian = np.radians([where["POLE_LAT"], where["POLE_LON"], where["STAND_LON"]])
    shift = np.pi - meridian if to_grid else pole_lon
    lat, lon = np.radians(lat), np.radians(lon) - shift
    sine = np.cos(pole) * np.cos(lat) * np.cos(lon) + np.sin(pole) * np.sin(lat)
    turned = np.arctan2(
        np.cos(lat) * np.sin(lon), np.sin(pole) * np.cos(lat) * np.cos(lon) - np.cos(pole) * np.sin(lat)
    )
    return np.degrees(np.arcsin(sine)), (np.degrees(turned - shift - meridian + pole_lon) + 180) % 360 - 180


def cells(shape=SHAPE):
    rows, columns = np.indices(shape)
    return columns - (shape[1] - 1) / 2, rows - (shape[0] - 1) / 2


def stamp(moment):
    return f"{moment:%Y-%m-%d_%H:%M:%S}"


def write_wrfout(
    path,
    leads=(0,),
    *,
    start=START,
    where=TAIWAN,
    shape=SHAPE,
    kind="NETCDF3_64BIT_OFFSET",
    moves=None,
    attributes=(),
    **fields,
):
    """A file of yesterday's date, with a frame at each lead in hours. Its wind is (0, 10 + lead) on the grid.

    `fields` add or replace variables, or leave them out if None. `moves` shifts each frame by (x, y) cells.
    """
    leads, (columns, rows) = np.array(leads, float), cells(shape)
    frames = [positions(where, columns + x, rows + y) for x, y in moves or [(0, 0)]]
    lat, lon = np.swapaxes(frames, 0, 1)
    fields = {"XLAT": lat, "XLONG": lon, "U10": 0, "V10": per_frame(10 + leads)} | fields
    sizes = {"Time": None, "DateStrLen": 19, "south_north": shape[0], "west_east": shape[1]}
    header = {"START_DATE": stamp(start), "SIMULATION_START_DATE": stamp(start), **DEFAULTS, **where}
    header |= {
        "SOUTH-NORTH_GRID_DIMENSION": shape[0] + 1,
        "WEST-EAST_GRID_DIMENSION": shape[1] + 1,
        **dict(attributes),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with netCDF4.Dataset(path, "w", format=kind) as file:
        for name, size in sizes.items():
            file.createDimension(name, size)
        file.setncatts({name: _single(value) for name, value in header.items() if value is not None})
        if fields.pop("Times", True):
            times = np.array([stamp(start + timedelta(hours=lead)) for lead in leads], "S19")
            file.createVariable("Times", "S1", ("Time", "DateStrLen"))[:] = times.view("S1").reshape(-1, 19)
        file.createVariable("XTIME", "f4", ("Time",))[:] = fields.pop("XTIME", leads * 60)
        for name, values in fields.items():
            if values is not None:
                variable = file.createVariable(
                    name, "f4", ("Time", "south_north", "west_east"), zlib=kind.startswith("NETCDF4")
                )
                variable[:] = np.broadcast_to(values, (len(leads), *shape))
    return age(path)


def per_frame(values):
    return np.reshape(values, (-1, 1, 1))


def _single(value):
    return {float: np.float32, int: np.int32}.get(type(value), str)(value)


def age(path, minutes=24 * 60):
    os.utime(path, (time.time() - 60 * minutes,) * 2)
    return path


def write_hours(folder, leads, *, start=START, minutes_old=24 * 60, **options):
    """One file for each frame, as WRF leaves them."""
    paths = [folder / f"wrfout_d02_{stamp(start + timedelta(hours=lead))}" for lead in leads]
    return [
        age(write_wrfout(path, [lead], start=start, **options), minutes_old)
        for path, lead in zip(paths, leads, strict=True)
    ]


def truncate(path, share=0.9):
    os.truncate(path, int(path.stat().st_size * share))
    return path

"""Where each frame of a file lies on the earth."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pyproj.exceptions import ProjError

from stormscale.errors import InputError
from stormscale.geo.grid import Grid
from stormscale.geo.projections import Lambert, LatLon, Mercator, PolarStereographic, Projection, RotatedPole
from stormscale.geo.sphere import Field, wrap
from stormscale.readers.wrf.fields import POSITIONS
from stormscale.readers.wrf.netcdf import NetCdf
from stormscale.readers.wrf.opening import open_netcdf
from stormscale.storage import File

MAX_CELLS = 2500 * 2500
VALUES_AT_ONCE = 2**21
FITTED_SIDE = 48  # The fit looks at about this many rows and columns.
RESIDUAL_CELLS, RESIDUAL_M = 0.05, 30.0


class _Map(NamedTuple):
    """WRF's attributes of these names. Those that a projection does not use may hold anything."""

    map_proj: float
    dx: float
    dy: float
    truelat1: float
    truelat2: float
    stand_lon: float
    pole_lat: float
    pole_lon: float


def _lambert(stated: _Map, lon: float) -> Projection:
    first, second = stated.truelat1, stated.truelat2
    is_secant = abs(second) <= 90 and abs(first - second) > 0.1  # As in WPS's lc_cone.
    return Lambert((first, second if is_secant else first), stated.stand_lon, first)


def _polar(stated: _Map, lon: float) -> Projection:
    return PolarStereographic(stated.truelat1, stated.stand_lon, -90.0 if stated.truelat1 < 0 else 90.0)


def _mercator(stated: _Map, lon: float) -> Projection:
    """WRF does not use STAND_LON here, so it may be anything, and the map's seam must miss the domain."""
    is_near = abs(stated.stand_lon) <= 360 and abs(wrap(stated.stand_lon - lon)) < 90
    return Mercator(stated.truelat1, stated.stand_lon if is_near else float(wrap(90 * round(lon / 90))))


def _lat_lon(stated: _Map, lon: float) -> Projection:
    if not abs(stated.pole_lat) < 90:
        return LatLon()
    return RotatedPole(stated.pole_lat, float(wrap(180 - stated.stand_lon)), 180 - stated.pole_lon)


# By MAP_PROJ. The second argument is a longitude near the middle of the domain.
PROJECTIONS: dict[float, Callable[[_Map, float], Projection]] = {
    1: _lambert,
    2: _polar,
    3: _mercator,
    6: _lat_lon,
}


def frame_grids(dataset: NetCdf, shape: tuple[int, int], frames: int, geo: File | None = None) -> list[Grid]:
    """Fitted to XLAT and XLONG, as CEN_LAT and CEN_LON go stale when a file is cut or a nest moves."""
    if min(shape) < 2 or shape[0] * shape[1] > MAX_CELLS:
        raise InputError(
            f"{dataset.url} has {shape[0]:,} × {shape[1]:,} cells, and a grid must have from 2 × 2 to "
            f"{MAX_CELLS:,}. Cut it differently."
        )
    try:
        for names in POSITIONS.items():
            if names[0] in dataset and names[1] in dataset:
                return _fit_frames(dataset, names, shape, frames)
        if not geo:
            return [_stated_grid(dataset, shape)] * frames
    except ProjError:
        raise _off_the_map(dataset, "its cells") from None
    grid, stated = _geo_grid(geo, shape)
    if abs(dataset.number("DX") / stated.dx - 1) > 0.01:
        raise InputError(f"{geo.url} has another DX than {dataset.url}. Name the geo_em file of its domain.")
    return [grid] * frames


def _stated_map(dataset: NetCdf) -> _Map:
    stated = _Map(*(dataset.number(name.upper()) for name in _Map._fields))
    if stated.map_proj not in PROJECTIONS or not (0 < stated.dx < 1e7 and 0 < stated.dy < 1e7):
        raise InputError(
            f"{dataset.url} does not say which map it is on. It needs WRF's attributes DX, DY and MAP_PROJ "
            "(1, 2, 3 or 6); an idealised run has no place on the earth."
        )
    return stated


def _fit_frames(dataset: NetCdf, names: tuple[str, str], shape: tuple[int, int], frames: int) -> list[Grid]:
    if any(dataset.variable(name).shape[-2:] != shape for name in names):
        raise InputError(
            f"{dataset.url}: {' and '.join(names)} do not have the grid's {shape[0]} × {shape[1]} cells."
        )
    stated, (rows, columns) = _stated_map(dataset), _fitted_cells(shape)
    known = dataset.variable(names[0]).shape[:-2]
    count, grids = frames if known == (frames,) else 1, []
    batch = max(VALUES_AT_ONCE // (shape[0] * shape[1]), 1)
    for start in range(0, count, batch):
        fields = dataset.read(names, range(start, min(start + batch, count)))
        lat, lon = (field[:, rows, columns].astype(np.float32) for field in np.broadcast_arrays(*fields))
        grids += [
            _fit(stated, shape, *map(np.ndarray.tobytes, frame)) for frame in zip(lat, lon, strict=True)
        ]
    if not all(grids):
        raise _off_the_map(dataset, " and ".join(names))
    return [grid for grid in grids if grid] * (frames // count)


def _off_the_map(dataset: NetCdf, what: str) -> InputError:
    return InputError(
        f"{dataset.url}: {what} do not lie on the map that its attributes describe "
        "(MAP_PROJ, TRUELAT1, TRUELAT2, STAND_LON, DX). It is damaged or was regridded."
    )


def _fitted_cells(shape: tuple[int, int]) -> tuple[slice, slice]:
    rows, columns = (slice(0, size, max(size // FITTED_SIDE, 1)) for size in shape)
    return rows, columns


@lru_cache(maxsize=256)
def _fit(stated: _Map, shape: tuple[int, int], lat_bytes: bytes, lon_bytes: bytes) -> Grid | None:
    """Medians throughout, since XLAT itself can be kilometres off in a block of cells."""
    rows, columns = np.mgrid[_fitted_cells(shape)]
    lat, lon = (
        np.frombuffer(field, np.float32).astype(float).reshape(rows.shape) for field in (lat_bytes, lon_bytes)
    )
    sound = (abs(lat) <= 90) & (abs(lon) <= 720)
    if sound.mean() < 0.5:
        return None
    lat, lon = np.where(sound, lat, 0), np.where(sound, lon, 0)
    with np.errstate(all="ignore"):
        projection = PROJECTIONS[stated.map_proj](stated, float(lon[len(lon) // 2, lon.shape[1] // 2]))
        x, y = projection.project(lat, lon)
        if period := projection.period:
            x = np.unwrap(np.unwrap(x, period=period), period=period, axis=0)
        dx = _spacing(np.diff(x) / np.diff(columns), stated.dx / projection.unit_m)
        dy = _spacing(np.diff(y, axis=0) / np.diff(rows, axis=0), stated.dy / projection.unit_m)
        x0, y0 = _median(x - dx * columns), _median(y - dy * rows)
        residual = _median(np.hypot(x - dx * columns - x0, y - dy * rows - y0)) * projection.unit_m
    is_good = dx and dy and residual < max(RESIDUAL_CELLS * stated.dx, RESIDUAL_M)
    return Grid(projection, shape, x0, y0, dx, dy) if is_good else None


def _median(values: Field) -> float:
    """One of the values. NaN counts as the largest."""
    return float(np.partition(values.ravel(), values.size // 2)[values.size // 2])


def _spacing(steps: Field, stated: float) -> float:
    """A whole multiple of the stated one: a cut may keep every second cell, or turn an axis round."""
    return float(np.round(_median(steps) / stated) * stated)


@lru_cache(maxsize=4)
def _geo_grid(geo: File, shape: tuple[int, int]) -> tuple[Grid, _Map]:
    with open_netcdf(geo) as dataset:
        if not any(name in dataset for name in POSITIONS):
            raise InputError(f"{geo.url} has no XLAT_M. Name the domain's geo_em file, or a whole wrfout.")
        return frame_grids(dataset, shape, 1)[0], _stated_map(dataset)


def _stated_grid(dataset: NetCdf, shape: tuple[int, int]) -> Grid:
    names = "SOUTH-NORTH_GRID_DIMENSION", "WEST-EAST_GRID_DIMENSION", "CEN_LAT", "CEN_LON"
    rows, columns, lat, lon = (dataset.number(name) for name in names)
    stated = _stated_map(dataset)
    if (rows - 1, columns - 1) == shape and np.isfinite(lat + lon):
        projection = PROJECTIONS[stated.map_proj](stated, lon)
        x, y = map(float, projection.project(np.array(lat), np.array(lon)))
        grid = Grid(projection, shape, x, y, stated.dx / projection.unit_m, stated.dy / projection.unit_m)
        if np.isfinite(x + y):
            return replace(grid, x0=x - grid.dx * (shape[1] - 1) / 2, y0=y - grid.dy * (shape[0] - 1) / 2)
    raise InputError(
        f"{dataset.url} has no XLAT and XLONG, and was cut or lacks the attributes that would place it. "
        "Name a file with the positions of the same cells: --geo FILE, or geo under [wrf]."
    )

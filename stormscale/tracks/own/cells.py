"""A sample of a run's cells around a storm, on a plane where cyclones turn anticlockwise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from stormscale.geo.sphere import Field, distance_km, wrap
from stormscale.geo.vortex import KM_A_DEGREE

FIELDS = "eastward_wind", "northward_wind", "surface_air_pressure", "surface_altitude", "land_binary_mask"
SCALE_HEIGHT_M, COOLING_A_METRE = 8780.0, 0.0065 / 300  # Of a tropical column: 300 K, less 6.5 K/km.

FINEST_KM = 5.0
KEPT_CELLS, KEPT_KM = 4000, 300.0
VALUES_AT_ONCE = 2_000_000

# Roberts's low-discrepancy sequence, which spreads a sample over a grid more evenly than chance would.
STRIDES = 0.7548776662, 0.5698402910


class Cells(NamedTuple):
    """Each is on (hour, cell). `x` and `y` are km eastward and poleward of the best track's centre.

    `u` and `v` follow those axes. `pressure` is at sea level, in hPa, or NaN. `area` is what a cell stands
    for in km², and 0 if it must not count. `priority` is its own area over a lot between 0 and 1.
    """

    x: Field
    y: Field
    u: Field
    v: Field
    pressure: Field
    height: Field
    land: Field
    area: Field
    priority: Field

    def sample(self, density: Field, count: int) -> Cells:
        """`count` cells of each hour, spread in proportion to `density`, which stand for the whole area."""
        if count >= self.x.shape[1]:
            return self
        wanted = self.priority * density * (self.area > 0)
        order = np.argpartition(-wanted, count, axis=1)
        threshold = np.take_along_axis(wanted, order[:, [count]], axis=1)
        cells = self._replace(area=np.maximum(self.area, threshold / density) * (self.area > 0))
        return Cells._make(np.take_along_axis(values, order[:, :count], axis=1) for values in cells)


def frames_at(run: xr.Dataset, hours: pd.Index) -> NDArray[np.intp]:
    """The index of each hour's frame, or -1. An adaptive time step writes frames a little off the hour."""
    return run.indexes["time"].get_indexer(hours, method="nearest", tolerance=pd.Timedelta(minutes=15))


def read_cells(domains: Sequence[xr.Dataset], best: pd.DataFrame) -> Cells:
    """The cells at the hours of a best track. Each domain fills in around those before it."""
    parts: list[Cells] = []
    for domain in domains:
        cells = _read(domain, best)
        for inner in parts:
            cells.area[_spans(inner.x, cells.x) & _spans(inner.y, cells.y) & inner.area.any(1)[:, None]] = 0
        parts.append(cells)
    return Cells._make(map(np.hstack, zip(*parts, strict=True)))


def to_degrees(best: pd.DataFrame, x: Field, y: Field) -> tuple[Field, Field]:
    """The latitude and longitude of a place on each hour's plane."""
    origin_lat, origin_lon = best[["lat", "lon"]].to_numpy().T[..., None]
    lat = origin_lat + np.copysign(1, origin_lat) * y / KM_A_DEGREE
    return lat, wrap(origin_lon + x / KM_A_DEGREE / np.cos(np.radians((lat + origin_lat) / 2)))


def _spans(inner: Field, places: Field) -> NDArray[np.bool_]:
    return (inner.min(axis=1, keepdims=True) <= places) & (places <= inner.max(axis=1, keepdims=True))


def _read(run: xr.Dataset, best: pd.DataFrame) -> Cells:
    """A few frames at a time, so that a large run is never in memory."""
    run = run[[name for name in FIELDS if name in run]]
    pair = run.isel(time=0, y=run.sizes["y"] // 2, x=[0, 1])
    lat, lon = pair["lat"].values, pair["lon"].values
    spacing_km = float(distance_km(lat[0], lon[0], lat[1], lon[1]))
    stride = max(round(FINEST_KM / spacing_km), 1)
    frames, size = frames_at(run, best.index), max(VALUES_AT_ONCE // (run.sizes["y"] * run.sizes["x"]), 1)
    blocks = []
    for part in (slice(start, start + size) for start in range(0, len(best), size)):
        block = run.isel(time=frames[part], y=slice(None, None, stride), x=slice(None, None, stride))
        cells = _place(block.compute(), best[part], (frames[part, None] >= 0) * (stride * spacing_km) ** 2)
        blocks.append(cells.sample((1 + (cells.x**2 + cells.y**2) / KEPT_KM**2) ** -2, KEPT_CELLS))
    return Cells._make(map(np.vstack, zip(*blocks, strict=True)))


def _place(block: xr.Dataset, best: pd.DataFrame, area: Field) -> Cells:
    """Without the terrain, pressure is of use only where the cell is known to be sea."""
    shape = block.sizes["y"], block.sizes["x"]
    lat, lon, u, v, pressure, height, land = (
        block[name].values.reshape(-1, shape[0] * shape[1]) if name in block else np.array(np.nan)
        for name in ("lat", "lon", *FIELDS)
    )
    height = np.where(np.isnan(height) & (land < 0.5), 0, height)
    land = np.where(np.isnan(land), height > 0, land > 0.5)
    pressure = pressure / 100 * np.exp(height / (SCALE_HEIGHT_M * (1 - COOLING_A_METRE / 2 * height)))

    origin_lat, origin_lon = best[["lat", "lon"]].to_numpy().T[..., None]
    poleward = np.copysign(1, origin_lat)
    x = KM_A_DEGREE * wrap(lon - origin_lon) * np.cos(np.radians((lat + origin_lat) / 2))
    y = KM_A_DEGREE * (lat - origin_lat) * poleward
    lot = np.tensordot(STRIDES, np.indices(shape) + 0.5, 1).ravel() % 1
    values = np.broadcast_arrays(
        x, y, u, v * poleward, pressure, np.nan_to_num(height), land, area, area / lot
    )
    return Cells._make(np.array(values, np.float32))

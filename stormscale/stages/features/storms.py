"""The domain and each storm's features, the same for `run` and for `check`."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from stormscale.cluster.graphs import Scheduler
from stormscale.features.cases import Domain, Drivers
from stormscale.features.drivers import hourly_frames, make_drivers, usable_hours
from stormscale.features.summaries import station_pairs
from stormscale.geo.grid import Grid
from stormscale.geo.sampling import COMPONENTS, at_points, cells_around
from stormscale.stages.inputs.sections import locate_stations


class StormFeatures(NamedTuple):
    """`frames` has the run's frame for each hour, and `pairs` a row for each hour and station."""

    drivers: Drivers
    frames: NDArray[np.intp]
    pairs: pd.DataFrame
    notices: list[str]


def make_domain(grid: Grid, run: xr.Dataset, stations: pd.DataFrame) -> tuple[Domain, list[str]]:
    """The grid with a run's surface and the stations inside it, and notices."""
    inside, notices = locate_stations(stations, grid)
    terrain = run["surface_altitude"].to_numpy() if "surface_altitude" in run else np.zeros(grid.shape, "f4")
    land = run["land_binary_mask"].to_numpy() > 0.5 if "land_binary_mask" in run else terrain > 0
    if "surface_altitude" not in run:
        notices.append("The WRF files have no terrain (HGT), so the surrogate must learn it from the wind.")
    return Domain(grid.lat.astype(float), grid.lon.astype(float), terrain, land, inside), notices


def storm_features(
    scheduler: Scheduler,
    storm: str,
    run: xr.Dataset,
    times: NDArray[np.int64],
    grid: Grid,
    domain: Domain,
    fixes: pd.DataFrame | None,
    reports: pd.DataFrame | None,
) -> StormFeatures:
    """From a Dask-backed `run` with frames at `times`, in Unix seconds."""
    hourly, stations = hourly_frames(times), domain.stations
    hours, notices = usable_hours(storm, hourly.index, fixes)
    drivers, frames = make_drivers(fixes, reports, domain, hours), hourly[hours].to_numpy()
    speed = np.empty((len(frames), 0))
    if len(stations):
        around = cells_around(run[list(COMPONENTS)], [grid], stations["lat"], stations["lon"])
        speed = at_points(*scheduler.compute(around, optimize=False))["wind_speed"][frames]
    return StormFeatures(drivers, frames, station_pairs(drivers, stations, speed), notices)

"""The stored domain, and each storm's stored features."""

from typing import Any

import pandas as pd

from stormscale.features.cases import Case, Domain, Drivers
from stormscale.geo.grid import Grid
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result
from stormscale.workspace.stores import open_group


def load_grid(domain: Folder) -> Grid:
    return Grid.from_json(domain.read_json("grid.json"))


def load_domain(domain: Folder) -> Domain:
    grid, surface = load_grid(domain), domain.read_arrays("surface.safetensors")
    lat, lon = grid.lat.astype(float), grid.lon.astype(float)
    return Domain(lat, lon, surface["terrain_m"], surface["land"], domain.read_table("stations.parquet"))


def load_case(storm: Result) -> Case:
    """The wind stays in storage until it is indexed."""
    hours = storm.read_arrays("hours.safetensors")
    times = pd.DatetimeIndex(hours["time"].astype("datetime64[s]"), name="time").as_unit("ns")
    drivers = Drivers(storm.key.name, times, storm.read_table("track.parquet"), hours["observed"])
    wind: Any = open_group(storm / "wind.zarr")["wind"]
    return Case(drivers, wind)

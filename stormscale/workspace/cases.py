"""The stored domain, and each storm's stored features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from stormscale.errors import DamagedError
from stormscale.features.cases import Case, Domain, Drivers
from stormscale.geo.grid import Grid
from stormscale.geo.sampling import COMPONENTS
from stormscale.geo.sphere import Field
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, Results
from stormscale.workspace.stores import in_blocks, open_store

STORE = "wind.zarr"  # In an ingested storm's folder.


def save_domain(folder: Folder, grid: Grid, domain: Domain) -> None:
    folder.write_json("grid.json", grid.to_json())
    folder.write_arrays("surface.safetensors", {"terrain_m": domain.terrain_m, "land": domain.land})
    folder.write_table("stations.parquet", domain.stations)


def load_grid(domain: Folder) -> Grid:
    return Grid.from_json(domain.read_json("grid.json"))


def load_domain(domain: Folder) -> Domain:
    grid, surface = load_grid(domain), domain.read_arrays("surface.safetensors")
    lat, lon = grid.lat.astype(float), grid.lon.astype(float)
    return Domain(lat, lon, surface["terrain_m"], surface["land"], domain.read_table("stations.parquet"))


@dataclass(frozen=True)
class StoredWind:
    """Some `frames` of an ingested storm's wind, as (time, 2, y, x). Indexing reads only what it selects."""

    results: Results
    store: Key
    frames: list[int]
    shape: tuple[int, ...]

    def __getitem__(self, key: Any) -> Field:
        time, component, *cells = (*np.index_exp[key], *[slice(None)] * 4)[:4]
        pair = [field.variable[time, *cells].to_numpy() for field in self._fields.values()]
        axis = 0 if isinstance(time, int | np.integer) else 1
        return np.stack(pair, axis)[*[slice(None)] * axis, component]

    def chunked(self) -> xr.Dataset:
        """`eastward_wind` and `northward_wind` as Dask arrays on (time, y, x), in blocks of whole maps."""
        return in_blocks(self._fields)

    @cached_property
    def _fields(self) -> xr.Dataset:
        if (store := self.results.find(self.store)) is None:
            raise DamagedError(self.results.marker(self.store), "it is missing")
        return open_store(store / STORE, COMPONENTS)[list(COMPONENTS)].isel(time=self.frames)


def save_case(
    folder: Folder,
    drivers: Drivers,
    own_track: pd.DataFrame | None,
    frames: NDArray[np.intp],
    store: Result,
    grid: Grid,
) -> dict[str, Any]:
    """The wind stays in the ingested `store`, at these `frames`. Returns what the summary must hold."""
    seconds = drivers.times.as_unit("s").asi8
    folder.write_table("track.parquet", drivers.track)
    if own_track is not None:
        folder.write_table("own_track.parquet", own_track)
    folder.write_arrays("hours.safetensors", {"time": seconds, "frame": frames, "observed": drivers.observed})
    return {"hours": len(frames), "shape": grid.shape, "keeps": [store.key]}


def load_case(storm: Result) -> Case:
    """The wind stays in storage until it is indexed."""
    hours, summary = storm.read_arrays("hours.safetensors"), storm.summary
    times = pd.DatetimeIndex(hours["time"].astype("datetime64[s]"), name="time").as_unit("ns")
    best, has_own = storm.read_table("track.parquet"), "own_track.parquet" in storm
    drivers = Drivers(
        storm.key.name, times, storm.read_table("own_track.parquet") if has_own else best, hours["observed"]
    )
    results, shape = Results(storm.url.rsplit("/", 3)[0]), (len(times), 2, *summary["shape"])
    return Case(
        drivers,
        StoredWind(results, Key(**summary["keeps"][0]), hours["frame"].tolist(), shape),
        best if has_own else None,
    )

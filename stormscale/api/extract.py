"""A store's series at points."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from stormscale import storage
from stormscale.errors import InputError, listing, suggestion
from stormscale.geo.grid import Grid
from stormscale.geo.sampling import COMPONENTS, SPEEDS, at_points, cells_around
from stormscale.geo.sphere import Field
from stormscale.geo.wind import from_direction
from stormscale.readers.stations.lists import read_points
from stormscale.storage import Location
from stormscale.workspace import stores
from stormscale.workspace.versions import check_format

log = logging.getLogger(__name__)

MAX_ROWS = 20_000_000


def extract(
    store: Location, points: Location | pd.DataFrame, *, variables: Sequence[str] = ()
) -> pd.DataFrame:
    """The wind of a store at points, as a row for each point and time (UTC).

    `points` is a file or a table with `point`, `lat` and `lon`. The wind's components are interpolated
    bilinearly, and its speed and direction follow from them. A prediction gives the values that `predict`
    gives at the same points. `variables` names other surface fields to add.
    A point outside the domain is left out, with a notice. While a moving nest is elsewhere, it has NaN.
    """
    url = storage.to_url(store)
    dataset = _open(url)
    names = _choose(url, dataset, [*(name for name in (*COMPONENTS, *SPEEDS) if name in dataset), *variables])
    places = _within(url, dataset, _places(points))
    if len(places) * dataset.sizes["time"] > MAX_ROWS:
        raise InputError(f"{len(places):,} points make over {MAX_ROWS:,} rows of {url}. Ask for fewer.")
    columns = _sample(dataset[names], stores.grids(dataset), places)
    if COMPONENTS[0] in columns:
        wind = {name: columns[name] for name in COMPONENTS}
        direction = from_direction(*wind.values())
        columns = {"wind_speed": columns["wind_speed"], **wind, "wind_from_direction": direction} | columns
    rows = pd.MultiIndex.from_product(
        [places["point"], dataset.indexes["time"].tz_localize("UTC")], names=["point", "time"]
    )
    return pd.DataFrame({name: column.T.ravel() for name, column in columns.items()}, rows).reset_index()


def _open(url: str) -> xr.Dataset:
    storage.check_access(url)
    if not storage.exists(f"{url}/zarr.json"):
        raise InputError(
            f"{url} is not a whole Zarr store. `ingest` makes one, and so does `predict -o NAME.zarr`."
        )
    dataset = stores.open_store(url)
    check_format(
        dataset.attrs,
        "prediction" if dataset.attrs.get("stormscale_format") == "prediction" else "store",
        url,
    )
    if "point" in dataset.dims:
        raise InputError(
            f"{url} holds wind at points, not on a grid. Open it with xarray, or predict to a .csv file."
        )
    return dataset


def _places(points: Location | pd.DataFrame) -> pd.DataFrame:
    if not isinstance(points, pd.DataFrame):
        return read_points(storage.to_url(points))
    places = points if "point" in points else points.rename(columns={"station": "point"})
    if missing := [name for name in ("point", "lat", "lon") if name not in places]:
        raise InputError(f"The table of points has no column {' or '.join(missing)}.")
    return places


def _choose(url: str, dataset: xr.Dataset, names: Sequence[str]) -> list[str]:
    surface = [
        str(name) for name, variable in dataset.data_vars.items() if variable.dims == ("time", "y", "x")
    ]
    for name in names or COMPONENTS:
        if name not in surface:
            raise InputError(f"{url} has no surface field {name}. {suggestion(name, surface)}")
    return list(dict.fromkeys(names))


def _within(url: str, dataset: xr.Dataset, places: pd.DataFrame) -> pd.DataFrame:
    grids = list(dict.fromkeys(stores.grids(dataset)))
    inside = np.array([grid.contains(places["lat"], places["lon"]) for grid in grids])
    names, ever, always = places["point"], inside.any(axis=0), inside.all(axis=0)
    if not ever.any():
        grid = grids[0]
        raise InputError(
            f"No point is inside the domain of {url}: {listing(names)}. "
            f"It runs from {grid.lat[0, 0]:.2f}°N {grid.lon[0, 0]:.2f}°E to "
            f"{grid.lat[-1, -1]:.2f}°N {grid.lon[-1, -1]:.2f}°E."
        )
    if not ever.all():
        log.warning("Left out, as they are outside the domain: %s.", listing(names[~ever]))
    if (ever & ~always).any():
        log.warning(
            "Outside the moving nest at some times, and empty then: %s.", listing(names[ever & ~always])
        )
    return places[ever]


def _sample(fields: xr.Dataset, grids: list[Grid], places: pd.DataFrame) -> dict[str, Field]:
    """As (time, point). Only the chunks around the points are read, one stretch of time after another."""
    frames = next(iter(fields.values())).encoding["chunks"][0]
    parts = (slice(start, start + frames) for start in range(0, len(grids), frames))
    sampled = [
        at_points(cells_around(fields.isel(time=part), grids[part], places["lat"], places["lon"]))
        for part in parts
    ]
    return {
        name: np.concatenate([values[name] for values in sampled], dtype=np.float32) for name in sampled[0]
    }

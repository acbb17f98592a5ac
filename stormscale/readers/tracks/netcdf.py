"""Tracks in NetCDF as a table with a row for each fix: IBTrACS's, CLIMADA's, and any with usual names."""

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from stormscale.errors import InputError
from stormscale.readers.tables.layouts import SPELLINGS, column_key
from stormscale.readers.tables.table import Table, from_arrow
from stormscale.readers.tracks import ibtracs
from stormscale.settings.inputs import TableLayout

_QUADRANTS = ("ne", "se", "sw", "nw")
_ATTRIBUTES = [*SPELLINGS["storm_id"], *SPELLINGS["name"], "agency", "data_provider", "ensemble_number"]
_ATTRIBUTES += ["max_sustained_wind_unit", "central_pressure_unit"]


def netcdf_table(content: bytes, url: str, layout: TableLayout) -> Table:
    try:
        with xr.open_datatree(content, engine="netcdf4", decode_timedelta=False, cache=False) as tree:
            parts = [part for node in tree.subtree for part in _flatten(node.to_dataset(), layout)]
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{url} is NetCDF, but is damaged or cut short ({error}). Copy it again.") from None
    if not parts:
        raise InputError(
            f"{url} is NetCDF, but holds no track: that needs lat and lon along a time. A track may also be "
            "a table, an agency's text file, an ATCF deck or ECMWF's BUFR."
        )
    units = {name: unit for _, stated in parts for name, unit in stated.items()}
    if any(units[name] != unit for _, stated in parts for name, unit in stated.items()):
        raise InputError(f"{url}: its tracks are in different units. Save each kind to a file of its own.")
    rows = pd.concat([frame for frame, _ in parts], ignore_index=True)
    body = pa.Table.from_pandas(rows[list(units)], preserve_index=False)
    return from_arrow(body, url, layout, units=list(units.values()))


def _flatten(dataset: xr.Dataset, layout: TableLayout) -> list[tuple[pd.DataFrame, dict[str, str]]]:
    """The rows that have a position, and the columns' units; or nothing, if this is no track."""
    variables = {name: xr.Variable((), dataset.attrs[name]) for name in _ATTRIBUTES if name in dataset.attrs}
    variables |= {
        name: dataset[name].variable for name in ("storm", "member", "ensemble") if name in dataset.dims
    }
    for name, variable in dataset.variables.items():
        if "quadrant" in variable.dims:
            variables |= {f"{name}_{side}": variable.isel(quadrant=at) for at, side in enumerate(_QUADRANTS)}
        variables[str(name)] = variable
    lat, lon = (_find(variables, ours, layout) for ours in ("lat", "lon"))
    if lat is None or lon is None or lat.dims != lon.dims:
        return []
    if ibtracs.is_ibtracs(list(variables)):
        variables = {name: variable for name, variable in variables.items() if name.upper() in ibtracs.USED}
    placed, columns, units = lat.notnull().to_numpy(), {}, {}
    for name, variable in variables.items():
        if set(variable.dims) <= set(lat.dims):
            columns[name] = _cells(variable.set_dims(lat.sizes).transpose(*lat.dims).to_numpy()[placed])
            units[name] = str(variable.attrs.get("units", ""))
    return [(pd.DataFrame(columns), units)]


def _find(variables: dict[str, xr.Variable], ours: str, layout: TableLayout) -> xr.Variable | None:
    keys = {column_key(name): variable for name, variable in variables.items()}
    spellings = (column_key(layout.columns.get(ours, ours)), *SPELLINGS[ours])
    return next((keys[key] for key in spellings if key in keys), None)


def _cells(values: np.ndarray) -> object:
    """Times are stored as fractions of a day, which are microseconds off."""
    if values.dtype.kind == "M":
        return pd.DatetimeIndex(values, tz="UTC").round("s")
    return values.astype(str) if values.dtype.kind in "SO" else values

"""A prediction as a CF dataset, and as NetCDF, Zarr or CSV."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from stormscale import storage
from stormscale.errors import InputError
from stormscale.workspace import staging, stores
from stormscale.workspace.exports import write_csv
from stormscale.workspace.versions import stamp

_SPEED = {key: value for key, value in stores.WIND_ATTRIBUTES["wind_speed"].items() if key != "standard_name"}
_INTERVAL = "end of a 90% interval of WRF's wind speed, not of an anemometer's"

# Each variable's dimensions before those of place, and its attributes.
VARIABLES: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    **{name: (("time",), attributes) for name, attributes in stores.WIND_ATTRIBUTES.items()},
    "wind_from_direction": (("time",), {"standard_name": "wind_from_direction", "units": "degree"}),
    "wind_speed_lower": (("time",), _SPEED | {"long_name": f"lower {_INTERVAL}"}),
    "wind_speed_upper": (("time",), _SPEED | {"long_name": f"upper {_INTERVAL}"}),
    **{
        f"anemometer_wind_speed{end}": (
            ("time",),
            {"long_name": f"{part}what an anemometer would read", "units": "m s-1"},
        )
        for end, part in (("", ""), ("_lower", "5th percentile of "), ("_upper", "95th percentile of "))
    },
    "peak_wind_speed": ((), _SPEED | {"long_name": "highest hourly wind speed"}),
    "peak_time": ((), {"long_name": "time of the highest wind speed"}),
    "hours_above_threshold": ((), {"long_name": "number of hours above the threshold", "units": "1"}),
    "member_peak_wind_speed": (
        ("member",),
        _SPEED | {"long_name": "each member's highest hourly wind speed"},
    ),
    "exceedance_probability": (
        (),
        {"long_name": "share of members that ever pass the threshold", "units": "1"},
    ),
    "hourly_exceedance_probability": (
        ("time",),
        {"long_name": "share of members above the threshold", "units": "1"},
    ),
}
OUTSIDE = {"long_name": "whether the storm lies outside the range of the training storms"}


def to_dataset(
    arrays: Mapping[str, NDArray[Any]],
    outside: NDArray[np.bool_],
    centres: Mapping[str, NDArray[np.float64]],
    coordinates: Mapping[str, Any],
    attributes: Mapping[str, Any],
) -> xr.Dataset:
    """Label `VARIABLES` that lie on a grid, or at points if `point` is among the coordinates."""
    place, mapping = (("point",), {}) if "point" in coordinates else (("y", "x"), {"grid_mapping": "crs"})
    variables: dict[str, Any] = {
        name: (
            (*leading, *place),
            arrays[name].astype(np.float32) if arrays[name].dtype.kind == "f" else arrays[name],
            {key: value for key, value in labels.items() if key != "grid_mapping"} | mapping,
        )
        for name, (leading, labels) in VARIABLES.items()
        if name in arrays
    }
    variables["outside_training"] = ("time",), outside, OUTSIDE
    for name, units in ("lat", "degrees_north"), ("lon", "degrees_east"):
        track = (
            (("member", "time"), centres[name]) if "member" in coordinates else (("time",), centres[name][0])
        )
        variables[f"storm_{name}"] = *track, {"long_name": "position of the storm's centre", "units": units}
    return xr.Dataset(variables, coordinates, {"Conventions": "CF-1.11", **stamp("prediction"), **attributes})


def to_table(dataset: xr.Dataset) -> pd.DataFrame:
    """A row for each point and hour. A point's footprint is repeated in each of its rows."""
    hourly = dataset.drop_dims("member", errors="ignore").drop_vars(["lat", "lon"])
    table = hourly.to_dataframe(["point", "time"]).reset_index()
    times = {name: table[name].dt.tz_localize("UTC") for name in ("time", "peak_time")}
    labels = {name: dataset.attrs[name] for name in ("threshold_ms", "storm", "model", "release")}
    return table.assign(**times, **labels)


def write_table(dataset: xr.Dataset, url: str) -> None:
    write_csv(to_table(dataset), url)


def write_netcdf(dataset: xr.Dataset, url: str) -> None:
    encoding = {name: dict(stores.TIME_ATTRIBUTES) for name in ("time", "peak_time")}
    with tempfile.TemporaryDirectory() as folder:
        dataset.to_netcdf(draft := Path(folder, "prediction.nc"), engine="netcdf4", encoding=encoding)
        storage.write_bytes(url, draft.read_bytes())


def write_zarr(dataset: xr.Dataset, url: str) -> None:
    """Replace whatever store lies at `url`. Ask `check_place` first."""
    with staging.staging(url, overwrite=True) as temporary:
        stores.write_store(dataset, temporary)


def check_place(url: str, *, overwrite: bool) -> None:
    """Refuse to write over a folder, unless it is an earlier prediction or a store to `overwrite`."""
    storage.check_access(url)
    if url.endswith(".zarr"):
        staging.check_vacant(url, overwrite=overwrite or _is_prediction(url))
    elif storage.filesystem(url).isdir(url):
        raise InputError(f"{url} is a folder. Give the name of a file.")


def _is_prediction(url: str) -> bool:
    try:
        attributes = json.loads(storage.read_bytes(f"{url}/zarr.json"))["attributes"]
    except OSError, ValueError, KeyError:
        return False
    return bool(attributes.get("stormscale_format") == "prediction")

"""A prediction as CF datasets and tables, and in files."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from stormscale import storage
from stormscale.errors import InputError
from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.workspace import staging, stores
from stormscale.workspace.geotiff import to_geotiff

_SPEED = {key: value for key, value in stores.WIND_ATTRIBUTES["wind_speed"].items() if key != "standard_name"}
_INTERVAL = "end of a 90% interval of the grid-scale wind speed, not of an anemometer's"
_ENDS = {"": "", "_lower": "5th percentile of ", "_upper": "95th percentile of "}
_READINGS = {"wind_speed": "10-minute mean", "gust": "hour's highest 3-second gust"}

type Layout = dict[str, tuple[tuple[str, ...], dict[str, Any]]]


def _named(long_name: str, units: str = "1") -> dict[str, str]:
    return {"long_name": long_name, "units": units}


# Each variable's dimensions before those of place, and its attributes.
VARIABLES: Layout = {
    **{name: (("time",), attributes) for name, attributes in stores.WIND_ATTRIBUTES.items()},
    "wind_from_direction": (("time",), {"standard_name": "wind_from_direction", "units": "degree"}),
    "wind_speed_lower": (("time",), _SPEED | {"long_name": f"lower {_INTERVAL}"}),
    "wind_speed_upper": (("time",), _SPEED | {"long_name": f"upper {_INTERVAL}"}),
    **{
        f"anemometer_{name}{end}": (("time",), _named(f"{part}an anemometer's {reading}", "m s-1"))
        for name, reading in _READINGS.items()
        for end, part in _ENDS.items()
    },
    "peak_wind_speed": ((), _SPEED | {"long_name": "highest hourly wind speed"}),
    "peak_time": ((), {"long_name": "time of the highest wind speed"}),
    "hours_above_threshold": (("threshold",), _named("number of hours above the threshold")),
    "member_peak_wind_speed": (
        ("member",),
        _SPEED | {"long_name": "each member's highest hourly wind speed"},
    ),
    "exceedance_probability": (("threshold",), _named("share of members that ever pass the threshold")),
    "hourly_exceedance_probability": (("threshold", "time"), _named("share of members above the threshold")),
}
ODDS: Layout = {
    **{f"peak{end}": ((), _named(f"{part or 'median of '}the peak", "m s-1")) for end, part in _ENDS.items()},
    "peak_time": ((), {"long_name": "time of the highest expected wind"}),
    "probability": (("threshold",), _named("probability of passing the threshold")),
    "earliest_onset": (
        ("threshold",),
        {"long_name": "10th percentile of the first hour above the threshold"},
    ),
    "likely_onset": (("threshold",), {"long_name": "median of the first hour above the threshold"}),
    "likely_end": (("threshold",), {"long_name": "median of the last hour above the threshold"}),
    "latest_end": (("threshold",), {"long_name": "90th percentile of the last hour above the threshold"}),
    "hourly_probability": (("threshold", "time"), _named("probability of being above the threshold")),
}
COORDINATES = {
    "time": {"standard_name": "time", "axis": "T", "units_metadata": "leap_seconds: none"},
    "crs": {"long_name": "map projection"},
    "threshold": _named("threshold of wind speed", "m s-1"),
    "member": {"long_name": "name of the ensemble's member"},
    "point": {"long_name": "name of the point"},
    "lat": {"standard_name": "latitude", "units": "degrees_north"},
    "lon": {"standard_name": "longitude", "units": "degrees_east"},
}
OUTSIDE = {"long_name": "whether the storm lies outside the range of the training storms"}


def to_dataset(arrays: Mapping[str, NDArray[Any]], layout: Layout, frame: xr.Dataset) -> xr.Dataset:
    """Label arrays whose last axis is that of places, with the coordinates and attributes of `frame`."""
    place, mapping = (("point",), {}) if "point" in frame.dims else (("y", "x"), {"grid_mapping": "crs"})
    dataset = frame.assign(
        {
            name: (
                (*leading, *place),
                arrays[name].reshape(*arrays[name].shape[:-1], *frame["lat"].shape),
                {key: value for key, value in labels.items() if key != "grid_mapping"} | mapping,
            )
            for name, (leading, labels) in layout.items()
            if name in arrays
        }
    )
    labelled = {
        name: dataset[name].assign_attrs(COORDINATES[name]) for name in COORDINATES if name in dataset
    }
    if (
        "x" in dataset.dims and dataset["x"].standard_name == "longitude"
    ):  # CF allows one of each on such a map.
        for name in "lat", "lon":
            labelled[name].attrs["long_name"] = labelled[name].attrs.pop("standard_name")
    return dataset.assign_coords({name: one.variable for name, one in labelled.items()})


def with_storm(dataset: xr.Dataset, outside: NDArray[np.bool_], **centres: NDArray[Any]) -> xr.Dataset:
    """Add what does not depend on the place. `centres` are `lat` and `lon` on (member, time)."""
    dataset = dataset.assign(outside_training=("time", outside, OUTSIDE))
    for name, values in centres.items():
        track = (("member", "time"), values) if "member" in dataset.dims else ("time", values[0])
        labels = _named("position of the storm's centre", COORDINATES[name]["units"])
        dataset[f"storm_{name}"] = *track, labels
    return dataset if dataset.sizes["threshold"] > 1 else dataset.squeeze("threshold", drop=True)


@dataclass(frozen=True)
class Prediction:
    """One storm's hourly wind, and the `odds` of the variable that their attributes name, if any.

    `points` is the table that was given, or None on a map. `grid` is None for points with no workspace.
    """

    dataset: xr.Dataset
    odds: xr.Dataset
    points: pd.DataFrame | None
    domain: Domain
    grid: Grid | None

    @property
    def table(self) -> pd.DataFrame:
        """A row for each point, hour and threshold. A point's footprint is repeated in each of its rows."""
        hourly = self.dataset.drop_dims("member", errors="ignore").drop_vars(["lat", "lon"])
        order = [name for name in ("point", "time", "threshold") if name in hourly.dims]
        table = hourly.to_dataframe(order).reset_index()
        table["threshold_ms"] = table.pop("threshold") if "threshold" in order else hourly.threshold_ms
        return self._described(table)

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each point and threshold."""
        table = self.odds.drop_dims("time").to_dataframe(["point", "threshold"]).reset_index()
        names = list(ODDS)[:-1]
        columns = ["point", "lat", "lon", "variable", *names[:4], "threshold", *names[4:]]
        return self._described(table.assign(variable=self.odds.attrs["variable"])[columns])

    @property
    def with_odds(self) -> xr.Dataset:
        """Both datasets in one. `peak_time` stays that of the grid-scale wind."""
        odds = self.odds.drop_vars("peak_time", errors="ignore")
        return self.dataset.assign(odds.data_vars).assign_attrs(odds.attrs)

    def _described(self, table: pd.DataFrame) -> pd.DataFrame:
        times = {name: table[name].dt.tz_localize("UTC") for name in table.select_dtypes("datetime")}
        about = self.dataset.attrs
        labels = {name: about[name] for name in ("storm", "model", "release")}
        if "issued" in about or not about["release"]:  # So that the columns depend only on what was asked.
            labels["comment"] = about["comment"]
        points = pd.DataFrame(self.points).drop(columns=["lat", "lon"] if "lat" in table else [])
        return table.assign(**times, **labels).merge(points, "left", "point", suffixes=("", "_of_point"))


def write_geotiff(dataset: xr.Dataset, grid: Grid, url: str) -> None:
    """A band for each map of numbers, and for each threshold."""
    maps = dataset.drop_dims(["time", "member"], errors="ignore").filter_by_attrs(units=bool)
    bands: dict[str, NDArray[Any]] = {}
    for name, field in maps.items():
        each = field.groupby("threshold") if "threshold" in field.dims else [(None, field)]
        bands |= {
            f"{name}_{limit:g}" if limit else str(name): one.squeeze().to_numpy() for limit, one in each
        }
    storage.write_bytes(url, to_geotiff(bands, grid, dataset.attrs))


def write_netcdf(dataset: xr.Dataset, url: str) -> None:
    encoding: dict[Any, dict[str, Any]] = {name: {"_FillValue": None} for name in dataset.coords}
    for name, variable in dataset.variables.items():
        if variable.dtype.kind == "M":
            encoding[name] = encoding.get(name, {}) | stores.TIME_ATTRIBUTES | {"dtype": "float64"}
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

"""The short way for a DataFrame that already has our columns, types and units."""

import re
from typing import Any

import numpy as np
import pandas as pd

from stormscale.readers.tables import limits
from stormscale.readers.tables.layouts import slug
from stormscale.readers.tracks.columns import COLUMNS, MEASURES, Columns, impossible, map_distinct
from stormscale.settings.inputs import TableLayout

_IN_UTC = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?Z")


def parse_frame(frame: pd.DataFrame, layout: TableLayout) -> Columns | None:
    """None if anything in the frame needs the table reader, which also names whatever is wrong."""
    names, label = set(frame.columns), "storm" if "storm" in frame else "name"
    if (
        not {label, "time", "lat", "lon"} <= names <= {*COLUMNS, "name"}
        or names.isdisjoint(("pressure_hpa", "max_wind_ms"))
        or len(names) < len(frame.columns)
        or any((frame.empty, layout.columns, layout.units, layout.timezone, layout.date_format))
    ):
        return None
    columns: Columns = {name: _plain(name, frame[name].array) for name in names}
    if any(values is None for values in columns.values()):
        return None
    columns |= {"id": map_distinct(columns[label], slug), "line": np.arange(len(frame)) + 2}
    years = (pd.Timestamp(time).year for time in (columns["time"].min(), columns["time"].max()))
    sound = all(year in limits.YEARS for year in years) and not (columns["id"] == "").any()
    return (
        columns if sound and not any(impossible(columns[n], n).any() for n in names & {*MEASURES}) else None
    )


def _plain(name: str, values: Any) -> Any:
    """The column as times in UTC, numbers or labels, or None if it is of another type."""
    if name in (*MEASURES, "year"):
        return values.to_numpy(float, na_value=np.nan) if values.dtype.kind in "fi" else None
    if name not in ("time", "issued"):
        whole = (values.dtype == "str" or values.dtype.kind == "i") and not values.isna().any()
        return map_distinct(values, str) if whole else None
    if values.dtype == "str" and all(_IN_UTC.fullmatch(str(text)) for text in values.unique()):
        values = pd.to_datetime(values, format="ISO8601", errors="coerce")
    if not isinstance(values, pd.arrays.DatetimeArray | pd.DatetimeIndex):
        return None
    return np.asarray(values.tz_convert(None) if values.tz else values)

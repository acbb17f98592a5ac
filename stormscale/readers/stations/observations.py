"""Stations' reports: long tables, wide ones, or a file for each station."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.features.cases import STATION_ATTRIBUTES
from stormscale.features.humidity import fill_humidity
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.layouts import check_columns, column_key
from stormscale.readers.tables.series import PLACEHOLDER, Columns, find_sites, merge_repeats, timed_rows
from stormscale.readers.tables.table import Source, Table, list_sources, read_table
from stormscale.readers.tables.times import Times
from stormscale.settings.inputs import TableLayout

COLUMNS = ("time", "date", "station", *STATION_ATTRIBUTES)
DRY_SPELL = pd.Timedelta(hours=24)
_HOUR_US = 3_600_000_000
_WIND_FIRST = sorted(STATION_ATTRIBUTES, key=lambda ours: ours != "wind_speed")


@dataclass(frozen=True)
class Reports:
    """`frame` has `time` (UTC), `station` and `STATION_ATTRIBUTES`. `dropped` counts what is not in it, by
    reason, and `strangers` are the names in the files that no known station has."""

    frame: pd.DataFrame
    dropped: dict[str, int]
    strangers: tuple[str, ...] = ()


def read_observations(
    sources: Source | Iterable[Source], layout: TableLayout | None, stations: pd.DataFrame
) -> Reports:
    """The reports of `stations`, which the files may call by id or by name."""
    return combine(
        [read_reports(source, layout or TableLayout(), stations) for source in list_sources(sources)]
    )


def combine(parts: Iterable[Reports]) -> Reports:
    """Files may share a station and an hour, as when one holds the wind and another the rain."""
    parts = list(parts)
    dropped = sum((Counter(part.dropped) for part in parts), Counter())
    frames = [part.frame for part in parts if len(part.frame)] or [_frame(np.array([], "M8[s]"), [], {})]
    frame = _merged(pd.concat(frames, ignore_index=True), dropped)
    wet = frame["dew_point_temperature"] > frame["air_temperature"] + 1
    dropped += Counter({"dew_point_temperature: above the temperature": int(wet.sum())})
    frame.loc[wet, "dew_point_temperature"] = np.nan
    frame.loc[frame["wind_speed"] == 0, "wind_from_direction"] = np.nan
    strangers = sorted({name for part in parts for name in part.strangers})
    return Reports(fill_humidity(frame), dict(dropped), tuple(strangers))


def read_reports(source: Source, layout: TableLayout, stations: pd.DataFrame) -> Reports:
    """One file's reports as they stand, for `combine`."""
    table = read_table(source, layout)
    check_columns(layout.columns, COLUMNS, table.url)
    ids = _ids(stations)
    sites = _sites(table, ids)
    named = "" not in sites or getattr(layout, "station", None)
    label = None if named else table.find("station") or table.find("point") or table.find("name")
    values = [column for columns in sites.values() for column in columns.values()]
    rows, times, clock = timed_rows(table, Clock.of(table), values, [label])
    if not clock.utc:
        first = " ".join(rows.text(column)[0].as_py() for column in clock.columns)
        raise InputError(
            f'{table.url}: its times have no time zone (the first is "{first}").\n'
            'Set timezone = "Asia/Taipei", or "UTC", under [[observations]] or with --timezone; '
            "or write them as 2016-09-25T09:00+08:00."
        )
    if table.known.stamps_start and len(times) > 1:
        times = times + np.median(np.diff(np.unique(times)))
    times, frames, strangers = _midnights(times), [], set[str]()
    for site, columns in sites.items():
        names, codes = rows.groups(label)
        names = names if label else [site or _station_of(table, ids, values[0])]
        found = [ids.get(_id_key(name)) for name in names]
        strangers.update(name for name, station in zip(names, found, strict=True) if station is None)
        keep = np.array(found, bool).take(codes)
        own = rows.where(keep)
        measured = {ours: own.numbers(column, ours) for ours, column in columns.items()}
        frames.append(
            _with_dry_hours(_frame(times[keep], pd.array(found, dtype=str).take(codes[keep]), measured))
        )
    frame = pd.concat(frames, ignore_index=True)
    return Reports(frame, dict(rows.dropped), tuple(strangers))


def _frame(times: Times, stations: Iterable[str], measured: dict[str, np.ndarray]) -> pd.DataFrame:
    if (direction := measured.get("wind_from_direction")) is not None:
        direction[direction == 360] = 0
    keys = {"time": times.astype("datetime64[ns]"), "station": pd.Series(stations, dtype=str)}
    return pd.DataFrame(keys | dict.fromkeys(STATION_ATTRIBUTES, np.nan) | measured, copy=False)


def _merged(frame: pd.DataFrame, dropped: Counter[str]) -> pd.DataFrame:
    """One row for each second and station, in that order."""
    codes, stations = pd.factorize(frame["station"], sort=True)
    seconds, count = frame["time"].to_numpy().view(np.int64) // 10**9, max(len(stations), 1)
    values = merge_repeats(frame[list(STATION_ATTRIBUTES)].set_axis(seconds * count + codes), dropped)
    seconds, codes = np.divmod(values.index.to_numpy(), count)
    keys = pd.DataFrame({"time": (seconds * 10**9).view("datetime64[ns]"), "station": stations.take(codes)})
    return pd.concat([keys, values.reset_index(drop=True)], axis=1)


def _id_key(name: str) -> str:
    """Spreadsheets drop the zeros before an id."""
    return column_key(name).replace("_", "").lstrip("0") or name


def _ids(stations: pd.DataFrame) -> dict[str, str]:
    named = stations[~stations["name"].map(_id_key).duplicated(keep=False)]
    pairs = [*zip(named["name"], named["station"], strict=True), *((id_, id_) for id_ in stations["station"])]
    return {_id_key(name): station for name, station in pairs}


def _sites(table: Table, ids: dict[str, str]) -> dict[str, Columns]:
    sites = find_sites(table, _WIND_FIRST)
    if any(sites.values()):
        return sites
    if isinstance(table.layout.units, str) and any(_id_key(name) in ids for name in table.names):
        # Columns that bear stations' names alone, and the unit of a wind.
        layout = table.layout.model_copy(
            update={"columns": table.layout.columns | {"wind_speed": PLACEHOLDER}}
        )
        return find_sites(replace(table, layout=layout), _WIND_FIRST)
    return {"": {"wind_speed": table.require("wind_speed")}}


def _station_of(table: Table, ids: dict[str, str], column: str) -> str:
    """The station that the settings name, or else the name of the file, its folder or a column."""
    if station := getattr(table.layout, "station", None):
        return str(station)
    path = PurePosixPath(table.url)
    for name in path.stem, path.parent.name, column:
        words = column_key(name).split("_")
        runs = (words[start:end] for start in range(len(words)) for end in range(start + 1, len(words) + 1))
        if len(found := {ids[key] for run in runs if (key := _id_key("".join(run))) in ids}) == 1:
            return found.pop()
    if (first := path.stem.split("_")[0].split("-")[0]).isalnum() and sum(map(str.isdigit, first)) > 4:
        return first
    raise InputError(
        f"{table.url} does not say whose reports it holds. Add a station column, put the station's id "
        'or name in the name of the file, or set station = "ID" under [[observations]].'
    )


def _midnights(times: Times) -> Times:
    """Hourly reports write midnight as 23:59, for want of an hour 24."""
    past = times.view(np.int64) % _HOUR_US
    late = past >= _HOUR_US * 59 // 60
    if not late.any() or np.mean(late | (past == 0)) < 0.9:
        return times
    return np.where(late, times.astype("datetime64[h]") + 1, times)


def _with_dry_hours(frame: pd.DataFrame) -> pd.DataFrame:
    """A file of rain alone with no zero in it lists wet hours only. The day after each of them is dry."""
    rain = frame["precipitation_amount"]
    others = frame[list(STATION_ATTRIBUTES)].drop(columns=rain.name)
    if rain.isna().all() or (rain == 0).any() or others.notna().any(axis=None):
        return frame
    wet = frame[["time", "station"]].assign(time=frame["time"].dt.ceil("h")).drop_duplicates()
    later = pd.timedelta_range("1h", DRY_SPELL, freq="h")
    hours = pd.concat([wet.assign(time=wet["time"] + hour) for hour in later]).drop_duplicates()
    dry = pd.concat([wet, wet, hours]).drop_duplicates(keep=False)
    return pd.concat([frame, dry.assign(precipitation_amount=0.0)], ignore_index=True)

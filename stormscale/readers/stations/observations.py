"""Stations' reports: long tables, wide ones, or a file for each station."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.features.cases import STATION_ATTRIBUTES
from stormscale.features.humidity import fill_humidity
from stormscale.readers.stations.rain import RAIN, as_amounts
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.files import file_stem
from stormscale.readers.tables.layouts import check_columns, column_key
from stormscale.readers.tables.rows import Numbers, Rows, count
from stormscale.readers.tables.sensors import PLACEHOLDER, Columns, find_sites
from stormscale.readers.tables.series import merge_repeats, possible_peaks, timed_rows
from stormscale.readers.tables.table import Source, Table, list_sources, read_table
from stormscale.readers.tables.times import Times
from stormscale.settings.inputs import TableLayout

GUST = "wind_speed_of_gust"
MEASURES = (*STATION_ATTRIBUTES, GUST)
COLUMNS = ("time", "date", "station", "flag", *MEASURES)
_HOUR_US = 3_600_000_000
_WIND_FIRST = sorted(MEASURES, key=lambda ours: not ours.startswith("wind_speed"))


@dataclass(frozen=True)
class Reports:
    """`frame` has `time` (UTC), `station` and `MEASURES`. `dropped` counts what is not in it, by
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
    count(dropped, "dew_point_temperature: above the temperature", wet)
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
    rows, times, clock = timed_rows(table, Clock.of(table), values, [label, flag := table.find("flag")])
    if not clock.utc:
        first = " ".join(rows.text(column)[0].as_py() for column in clock.columns)
        raise InputError(
            f'{table.url}: its times have no time zone (the first is "{first}").\n'
            'Set timezone = "Asia/Taipei", or "UTC", under [[observations]] or with --timezone; '
            "or write them as 2016-09-25T09:00+08:00."
        )
    count(rows.dropped, "rows: flagged", flagged := rows.flags(flag))
    times, frames, strangers = _midnights(times), [], set[str]()
    for site, columns in sites.items():
        names, codes = rows.groups(label)
        names = names if label else [site or _station_of(table, ids, values[0])]
        found = [ids.get(_id_key(name)) for name in names]
        strangers.update(name for name, station in zip(names, found, strict=True) if station is None)
        keep = np.array(found, bool).take(codes) & ~flagged
        own = rows.where(keep)
        frame = _frame(times[keep], pd.array(found, dtype=str).take(codes[keep]), _measured(own, columns))
        frames.append(as_amounts(frame, table, columns.get(RAIN)))
    frame = pd.concat(frames, ignore_index=True)
    return Reports(frame, dict(rows.dropped), tuple(strangers))


def _measured(rows: Rows, columns: Columns) -> dict[str, Numbers]:
    """A gust that nobody asked for is no reason to refuse the other columns."""
    measured = {ours: rows.numbers(column, ours) for ours, column in columns.items() if ours != GUST}
    if GUST in columns:
        try:
            gusts = rows.numbers(columns[GUST], GUST)
        except InputError as error:
            if not measured or GUST in (*rows.table.layout.columns, column_key(columns[GUST])):
                raise
            rows.table.say(f"its gusts are not read: {str(error).partition(': ')[2]}", logging.WARNING)
        else:
            means = measured.get("wind_speed", np.zeros(len(gusts)))
            measured[GUST] = possible_peaks(gusts, means, GUST, rows.dropped)
    return measured


def _frame(times: Times, stations: Iterable[str], measured: dict[str, np.ndarray]) -> pd.DataFrame:
    if (direction := measured.get("wind_from_direction")) is not None:
        direction[direction == 360] = 0
    keys = {"time": times.astype("datetime64[ns]"), "station": pd.Series(stations, dtype=str)}
    return pd.DataFrame(keys | dict.fromkeys(MEASURES, np.nan) | measured, copy=False)


def _merged(frame: pd.DataFrame, dropped: Counter[str]) -> pd.DataFrame:
    """One row for each second and station, in that order."""
    codes, stations = pd.factorize(frame["station"], sort=True)
    seconds, width = frame["time"].to_numpy().view(np.int64) // 10**9, max(len(stations), 1)
    values = merge_repeats(frame[list(MEASURES)].set_axis(seconds * width + codes), dropped)
    seconds, codes = np.divmod(values.index.to_numpy(), width)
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
    sites, named = find_sites(table, _WIND_FIRST, optional=GUST), table.layout.columns
    # Who names the gust and not the mean wind wants no guess at it.
    single = sites.get("", {})
    if GUST in named and "wind_speed" not in (*named, column_key(single.get("wind_speed", ""))):
        single.pop("wind_speed", None)
    if any(sites.values()):
        return sites
    if isinstance(table.layout.units, str) and any(_id_key(name) in ids for name in table.names):
        # Columns that bear stations' names alone, and the unit of a wind.
        layout = table.layout.model_copy(
            update={"columns": table.layout.columns | {"wind_speed": PLACEHOLDER}}
        )
        return find_sites(replace(table, layout=layout), _WIND_FIRST)
    raise table.lacks("wind_speed")


def _station_of(table: Table, ids: dict[str, str], column: str) -> str:
    """The station that the settings name, or else the name of the file, its folder or a column."""
    if station := getattr(table.layout, "station", None):
        return str(station)
    path = PurePosixPath(table.url)
    for name in file_stem(table.url), path.parent.name, column:
        words = column_key(name).split("_")
        runs = (words[start:end] for start in range(len(words)) for end in range(start + 1, len(words) + 1))
        if len(found := {ids[key] for run in runs if (key := _id_key("".join(run))) in ids}) == 1:
            return found.pop()
    first = re.split("[_-]", file_stem(table.url))[0]
    if first.isalnum() and sum(map(str.isdigit, first)) > 4:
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
    return np.where(late, times.astype("datetime64[h]") + np.timedelta64(1, "h"), times)

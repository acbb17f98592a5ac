"""Lists of stations, of points and of storms."""

import logging
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from stormscale.errors import InputError
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.layouts import check_columns, slug
from stormscale.readers.tables.quantities import BLANKS
from stormscale.readers.tables.rows import Rows
from stormscale.readers.tables.table import Source, Table, read_table
from stormscale.readers.tables.times import AmbiguousDatesError, read_times
from stormscale.settings.inputs import TableLayout

STATION_COLUMNS = ("station", "name", "lat", "lon", "elevation_m")
TERRAINS = ("sea", "open", "suburban", "urban")


def read_stations(source: Source, layout: TableLayout | None = None) -> pd.DataFrame:
    """`STATION_COLUMNS`. A station without a name goes by its id, and the other way round."""
    table = read_table(source, layout or TableLayout())
    check_columns(table.layout.columns, STATION_COLUMNS, table.url)
    label = table.require("station", "point", "id", "name")
    name, height = table.find("name"), table.find("elevation_m")
    rows, places = _places(table, "station", label, [name, height])
    names = rows.labels(name)
    places.insert(1, "name", np.where(names == "", places["station"], names))
    return _distinct(places.assign(elevation_m=rows.numbers(height, "elevation_m")), rows, label)


def read_points(source: Source) -> pd.DataFrame:
    """`point`, `lat` and `lon`; those of `height_m`, `terrain` and `roughness_m` that the file has, with NaN
    where a cell is empty; and its other columns as text."""
    table = read_table(source, TableLayout())
    label = table.require("point", "station", "name", "id")
    site = {ours: column for ours in ("height_m", "terrain", "roughness_m") if (column := table.find(ours))}
    if "height_m" in site and not table.units[height := site["height_m"]]:
        table.say(
            f"{height} is not taken for the height above the ground. If it is, call it height_m.",
            logging.WARNING,
        )
        del site["height_m"]
    rows, places = _places(table, "point", label, table.names)
    for ours, column in site.items():
        places[ours] = (
            _terrains(rows, column) if ours == "terrain" else rows.numbers(column, ours, strict=True)
        )
    own = {label, table.find("lat"), table.find("lon"), *site.values(), *places}
    others = {
        name: rows.labels(name, exact=True)
        for name in table.names
        if name not in own and table.header.columns[name].key
    }
    return _distinct(places, rows, label, pd.DataFrame(others, places.index, dtype=str))


def _terrains(rows: Rows, column: str) -> pd.Series:
    terrains = pd.Series(rows.labels(column), dtype=str).str.casefold()
    blank = terrains.isin(BLANKS)
    rows.refuse(
        (~blank & ~terrains.isin(TERRAINS)).to_numpy(),
        column,
        f"but a terrain is one of {', '.join(TERRAINS)}.",
    )
    return terrains.mask(blank)


def read_storms(source: Source) -> pd.DataFrame:
    """`storm`, and the `first_day` and `last_day` of its period, which are NaT where the list gives none."""
    table = read_table(source, TableLayout())
    label, year = table.require("storm", "storm_id", "name"), table.find("year")
    days = {ours: table.find(ours) for ours in ("first_day", "last_day")}
    rows = Rows.of(table, [label, year, *days.values()])
    rows = rows.without(
        ~rows.filled(rows.cells.column_names) | (rows.labels(label) == ""), "a year or a name"
    )
    if not len(rows):
        raise InputError(
            f"{table.url} lists no storm. Give each a year and a name, or call it as in 2016-megi."
        )
    storms = pd.DataFrame({"storm": pd.Series([slug(name) for name in rows.labels(label)], dtype=object)})
    storms[list(days)] = _days(rows, list(days.values()))
    if year or days["first_day"]:
        years = pd.Series(rows.numbers(year, "year", strict=True)).fillna(storms["first_day"].dt.year)
        dated = years.astype("Int64").astype(str) + "-" + storms["storm"]
        storms["storm"] = dated.where(years.notna() & ~storms["storm"].str.match(r"\d{4}-"), storms["storm"])
    rows.refuse(~storms["storm"].str.match(r"\d{4}-").to_numpy(bool), label, "and has no year.")
    rows.refuse((storms["last_day"] < storms["first_day"]).to_numpy(), label, "and ends before it begins.")
    return _distinct(storms, rows, label)


def _days(rows: Rows, columns: list[str | None]) -> np.ndarray:
    days = np.full((len(rows), len(columns)), np.datetime64("NaT", "ns"), "datetime64[ns]")
    named = {index: column for index, column in enumerate(columns) if column}
    order = None
    if named:  # A date in either column may tell the day from the month.
        with suppress(AmbiguousDatesError):
            _, order = read_times(pa.concat_arrays([rows.text(column) for column in named.values()]))
    for index, column in named.items():
        clock = Clock((column,), "UTC", order)
        days[:, index], _ = clock.read(rows)
        clock.refuse_unread(rows, np.isnat(days[:, index]) & (rows.labels(column) != ""))
    return days


def _places(table: Table, ours: str, label: str, others: Sequence[str | None]) -> tuple[Rows, pd.DataFrame]:
    lat, lon = table.require("lat"), table.require("lon")
    rows = Rows.of(table, [label, lat, lon, *others])
    labels = pd.Series(rows.labels(label), dtype=object).str.casefold()
    # A place may lack a coordinate, which is an error; a note, a total or a repeated header is no place.
    noted = (rows.labels(lat) == "") & (rows.labels(lon) == "") & ~labels.str.fullmatch(r"[\w.-]+( \w+)?")
    rows = rows.without((noted | labels.isin(["total", "sum", label.casefold()])).to_numpy(bool), "a place")
    if not len(rows):
        raise InputError(f"{table.url} has no rows below its header.")
    places = pd.DataFrame(
        {ours: rows.labels(label, exact=ours == "point" and label != table.find("station"))}
    )
    rows.refuse((places[ours] == "").to_numpy(), label, f"but each {ours} needs a name.")
    for axis, column in ("lat", lat), ("lon", lon):
        places[axis] = rows.numbers(column, axis, strict=True)
        rows.refuse(places[axis].isna().to_numpy(), column, f"but each {ours} needs its place.")
    return rows, places


def _distinct(
    frame: pd.DataFrame, rows: Rows, label: str, others: pd.DataFrame | None = None
) -> pd.DataFrame:
    repeats = frame.duplicated()
    clashes = frame.duplicated(frame.columns[0]) & ~repeats
    rows.refuse(
        clashes.to_numpy(), label, "which an earlier line describes differently. Rename or remove one."
    )
    return pd.concat([frame, others], axis=1)[~repeats].reset_index(drop=True)
